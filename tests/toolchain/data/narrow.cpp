// Prints the bits of floats, of their nearest halves and bfloat16s, and of those as floats again.
#include <cuda_bf16.h>
#include <stdio.h>

#include <initializer_list>

static unsigned bits(float x) { return __builtin_bit_cast(unsigned, x); }

int main() {
  // Ties of both formats at every exponent, and their neighbours.
  for (unsigned high = 0; high < 1 << 20; high += high % 16 == 8 ? 23 : 1)
    for (unsigned word : {(high << 12) - 1, high << 12, (high << 12) + 1}) {
      float x = __builtin_bit_cast(float, word);
      half a = x;
      nv_bfloat16 b = x;
      printf("%u %u %u %u %u\n", word, __half_as_ushort(a), bits(a), __bfloat16_as_ushort(b), bits(b));
    }
}

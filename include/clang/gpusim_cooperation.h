// Barriers, atomics, shuffles and votes. clang itself has __syncthreads.
#pragma once

GPUSIM_DEVICE int __syncthreads_count(int vote) { return __nvvm_bar0_popc(vote); }
GPUSIM_DEVICE int __syncthreads_and(int vote) { return __nvvm_bar0_and(vote); }
GPUSIM_DEVICE int __syncthreads_or(int vote) { return __nvvm_bar0_or(vote); }
GPUSIM_DEVICE void __threadfence_block() { __nvvm_membar_cta(); }
GPUSIM_DEVICE void __threadfence() { __nvvm_membar_gl(); }
GPUSIM_DEVICE void __threadfence_system() { __nvvm_membar_sys(); }

#define GPUSIM_ATOMIC(T, name, builtin)                                                                                \
  GPUSIM_DEVICE T name(T* address, T value) { return builtin(address, value, __ATOMIC_RELAXED); }
#define GPUSIM_INTEGER_ATOMICS(T)                                                                                      \
  GPUSIM_ATOMIC(T, atomicAdd, __atomic_fetch_add)                                                                      \
  GPUSIM_ATOMIC(T, atomicMin, __atomic_fetch_min)                                                                      \
  GPUSIM_ATOMIC(T, atomicMax, __atomic_fetch_max)                                                                      \
  GPUSIM_ATOMIC(T, atomicAnd, __atomic_fetch_and)                                                                      \
  GPUSIM_ATOMIC(T, atomicOr, __atomic_fetch_or)                                                                        \
  GPUSIM_ATOMIC(T, atomicXor, __atomic_fetch_xor)                                                                      \
  GPUSIM_ATOMIC(T, atomicExch, __atomic_exchange_n)                                                                    \
  GPUSIM_DEVICE T atomicSub(T* address, T value) { return atomicAdd(address, (T)(0ull - value)); }                     \
  GPUSIM_DEVICE T atomicCAS(T* address, T expected, T value) {                                                         \
    __atomic_compare_exchange_n(address, &expected, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);                 \
    return expected;                                                                                                   \
  }
GPUSIM_INTEGER_ATOMICS(int)
GPUSIM_INTEGER_ATOMICS(unsigned)
GPUSIM_INTEGER_ATOMICS(long long)
GPUSIM_INTEGER_ATOMICS(unsigned long long)
GPUSIM_ATOMIC(float, atomicAdd, __atomic_fetch_add)
// As in CUDA: programs define their own for older chips.
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 600
GPUSIM_ATOMIC(double, atomicAdd, __atomic_fetch_add)
#endif
#undef GPUSIM_INTEGER_ATOMICS
#undef GPUSIM_ATOMIC
GPUSIM_DEVICE float atomicExch(float* address, float value) {
  return __int_as_float(atomicExch(reinterpret_cast<int*>(address), __float_as_int(value)));
}
GPUSIM_DEVICE unsigned atomicInc(unsigned* address, unsigned top) { return __nvvm_atom_inc_gen_ui(address, top); }
GPUSIM_DEVICE unsigned atomicDec(unsigned* address, unsigned top) { return __nvvm_atom_dec_gen_ui(address, top); }

// The rest is assembly, because clang refuses its own built-ins for chips that lacked them, and gpusim does not.
GPUSIM_DEVICE unsigned short atomicCAS(unsigned short* address, unsigned short expected, unsigned short value) {
  unsigned short old;
  asm volatile("atom.cas.b16 %0, [%1], %2, %3;" : "=h"(old) : "l"(address), "h"(expected), "h"(value) : "memory");
  return old;
}
GPUSIM_DEVICE void __syncwarp(unsigned mask = ~0u) { asm volatile("bar.warp.sync %0;" : : "r"(mask) : "memory"); }
GPUSIM_DEVICE unsigned __activemask() {
  unsigned mask;
  asm volatile("activemask.b32 %0;" : "=r"(mask));
  return mask;
}

GPUSIM_DEVICE unsigned __ballot_sync(unsigned mask, int vote) {
  unsigned votes;
  asm volatile("{ .reg .pred p; setp.ne.s32 p, %1, 0; vote.sync.ballot.b32 %0, p, %2; }"
               : "=r"(votes)
               : "r"(vote), "r"(mask));
  return votes;
}
GPUSIM_DEVICE int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
GPUSIM_DEVICE int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, !vote) == 0; }

// The lanes that have the same value.
template <class T> GPUSIM_DEVICE unsigned __match_any_sync(unsigned mask, T given) {
  auto value = +given;
  unsigned lanes;
  if constexpr (sizeof(value) == 4)
    asm volatile("match.any.sync.b32 %0, %1, %2;" : "=r"(lanes) : "r"(__builtin_bit_cast(int, value)), "r"(mask));
  else
    asm volatile("match.any.sync.b64 %0, %1, %2;" : "=r"(lanes) : "l"(__builtin_bit_cast(long long, value)), "r"(mask));
  return lanes;
}

// The third operand holds the lane bits that pick a segment of `width`, above the bound on the source lane.
#define GPUSIM_SHUFFLE(name, mode, bound)                                                                              \
  template <class T> GPUSIM_DEVICE auto name(unsigned mask, T given, int lane, int width = 32) -> decltype(+given) {   \
    auto value = +given;                                                                                               \
    unsigned words[sizeof(value) / 4];                                                                                 \
    __builtin_memcpy(words, &value, sizeof(value));                                                                    \
    for (unsigned& word : words)                                                                                       \
      asm volatile("shfl.sync." mode ".b32 %0, %1, %2, %3, %4;"                                                        \
                   : "=r"(word)                                                                                        \
                   : "r"(word), "r"(lane), "r"((32 - width) << 8 | bound), "r"(mask));                                 \
    __builtin_memcpy(&value, words, sizeof(value));                                                                    \
    return value;                                                                                                      \
  }
GPUSIM_SHUFFLE(__shfl_sync, "idx", 31)
GPUSIM_SHUFFLE(__shfl_up_sync, "up", 0)
GPUSIM_SHUFFLE(__shfl_down_sync, "down", 31)
GPUSIM_SHUFFLE(__shfl_xor_sync, "bfly", 31)
#undef GPUSIM_SHUFFLE

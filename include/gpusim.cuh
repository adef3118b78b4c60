// Reaches gpusim's proposed hardware from stock nvcc or clang. `gpusim header` prints this file; docs/proposals.md
// describes it. The PTX that it yields runs in gpusim, and after `gpusim lower` on a real GPU.
//
//     nvcc -arch=sm_90 -ptx -Xptxas --version kernel.cu
//
// The last flag keeps nvcc from checking the PTX with ptxas, which knows none of the extensions.
#pragma once

// clang with -nocudainc knows none of CUDA's names.
#if defined(__clang__) && !defined(__global__)
#include <__clang_cuda_builtin_vars.h>
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __host__ __attribute__((host))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __forceinline__ __inline__ __attribute__((always_inline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))
#endif

// Declares `name`, inside a device function, as a variable that the threads of a block share, in block memory:
//
//     GPUSIM_BLOCK(table, 128, float[100][256]);
//
// Like a __shared__ variable it is not initialised, and there is one for each declaration and template instance.
#define GPUSIM_BLOCK(name, alignment, ...)                                                                             \
  static_assert((alignment) >= alignof(__VA_ARGS__) && ((alignment) & ((alignment) - 1)) == 0,                         \
                "the alignment must be a power of two, and no less than the type's");                                  \
  static_assert(!::gpusim::detail::names_lambda(__PRETTY_FUNCTION__),                                                  \
                "a lambda has no name to tell its instances apart: declare the variable outside, and pass it in");     \
  constexpr unsigned long long gpusim_id_##name = ::gpusim::detail::hash(__PRETTY_FUNCTION__, __COUNTER__);            \
  void* gpusim_address_##name;                                                                                         \
  asm("{ .common .block .align %2 .b8 " #name "$%1 [%3]; cvta.block.u64 %0, " #name "$%1; }"                           \
      : "=l"(gpusim_address_##name)                                                                                    \
      : "n"(gpusim_id_##name), "n"(alignment), "n"(sizeof(__VA_ARGS__)));                                              \
  auto& name = *static_cast<::gpusim::detail::Pointer<__VA_ARGS__>>(gpusim_address_##name)

// With nodebug, clang gives a function's instructions the line that calls it.
#if defined(__clang__)
#define GPUSIM_INLINE __device__ __inline__ __attribute__((always_inline, nodebug))
#else
#define GPUSIM_INLINE __device__ __inline__ __attribute__((always_inline))
#endif

namespace gpusim {
namespace detail {

static_assert(sizeof(void*) == 8, "gpusim.cuh needs 64-bit pointers");

template <class T> using Pointer = T*;

// FNV-1a, cut to 48 bits so that it is printed with no sign.
__host__ __device__ constexpr unsigned long long hash(const char* text, unsigned long long seed) {
  unsigned long long state = (0xcbf29ce484222325 ^ seed) * 0x100000001b3;
  while (*text) state = (state ^ static_cast<unsigned char>(*text++)) * 0x100000001b3;
  return state >> 16;
}

__host__ __device__ constexpr bool starts_with(const char* text, const char* prefix) {
  while (*prefix && *prefix == *text) prefix++, text++;
  return !*prefix;
}

// As nvcc and clang spell one.
__host__ __device__ constexpr bool names_lambda(const char* text) {
  for (; *text; text++)
    if (starts_with(text, "lambda [") || starts_with(text, "(anonymous class)")) return true;
  return false;
}

// The registers that hold a value: one of its own width where there is such a one, or else words.
template <unsigned Bytes, unsigned Alignment> struct Word { using Type = unsigned; };
template <> struct Word<2, 2> { using Type = unsigned short; };
template <> struct Word<8, 8> { using Type = unsigned long long; };

// A marker claims to change its register, so that the compiler cannot get the value from anywhere else afterwards.
#define GPUSIM_MARKER(Name, pragma)                                                                                    \
  struct Name {                                                                                                        \
    static GPUSIM_INLINE void mark(unsigned short& x) { asm volatile(".pragma \"" pragma " %0\";" : "+h"(x)); }        \
    static GPUSIM_INLINE void mark(unsigned& x) { asm volatile(".pragma \"" pragma " %0\";" : "+r"(x)); }              \
    static GPUSIM_INLINE void mark(unsigned long long& x) { asm volatile(".pragma \"" pragma " %0\";" : "+l"(x)); }    \
  };
GPUSIM_MARKER(InRegister, "gpusim.register")
GPUSIM_MARKER(InLocal, "gpusim.local")
#undef GPUSIM_MARKER

template <class Marker, class T> GPUSIM_INLINE void mark_words(T& value) {
  using Type = typename Word<sizeof(T), alignof(T)>::Type;
  constexpr unsigned count = (sizeof(T) + sizeof(Type) - 1) / sizeof(Type);
  Type words[count] = {};
  __builtin_memcpy(words, &value, sizeof(T));
#pragma unroll
  for (unsigned i = 0; i < count; i++) Marker::mark(words[i]);
  __builtin_memcpy(&value, words, sizeof(T));
}

}  // namespace detail

// The block memory that the launch asks for with --block-memory, aligned to 256 bytes.
template <class T> GPUSIM_INLINE T* dynamic_block() {
  T* area;
  asm("{ .extern .block .align 256 .b8 dynamic_block[]; cvta.block.u64 %0, dynamic_block; }" : "=l"(area));
  return area;
}

// The thread's scratch that the launch asks for with --local, aligned to 16 bytes.
template <class T> GPUSIM_INLINE T* dynamic_local() {
  T* area;
  asm("{ .extern .local .align 16 .b8 dynamic_local[]; cvta.local.u64 %0, dynamic_local; }" : "=l"(area));
  return area;
}

#define GPUSIM_SPECIAL(function, special)                                                                              \
  GPUSIM_INLINE unsigned function() {                                                                                  \
    unsigned value;                                                                                                    \
    asm("mov.u32 %0, %%" special ";" : "=r"(value));                                                                   \
    return value;                                                                                                      \
  }
// The sizes of those two, in bytes.
GPUSIM_SPECIAL(dynamic_block_size, "dynamic_block_size")
GPUSIM_SPECIAL(dynamic_local_size, "dynamic_local_size")
// A number below block_slots() that no other running block has.
GPUSIM_SPECIAL(block_slot, "blockslot")
GPUSIM_SPECIAL(block_slots, "nblockslots")
#undef GPUSIM_SPECIAL

// Keep the value that a scalar or struct holds now in registers, or in local memory.
template <class T> GPUSIM_INLINE void force_register(T& value) { detail::mark_words<detail::InRegister>(value); }
template <class T> GPUSIM_INLINE void force_local(T& value) { detail::mark_words<detail::InLocal>(value); }

// The same for a thread's own array, for all its life.
template <class T, unsigned long long N> GPUSIM_INLINE void force_register(T (&array)[N]) {
  asm volatile(".pragma \"gpusim.register [%0]\";" : : "l"(&array[0]));
}
template <class T, unsigned long long N> GPUSIM_INLINE void force_local(T (&array)[N]) {
  asm volatile(".pragma \"gpusim.local [%0]\";" : : "l"(&array[0]) : "memory");
}

// assume_shared(p) and the like return p, and tell a chip with no generic addressing which space it points into.
#define GPUSIM_ASSUME(function, space)                                                                                 \
  template <class T> GPUSIM_INLINE T* function(T* pointer) {                                                           \
    T* tagged;                                                                                                         \
    asm("{ .reg .u64 within; cvta.to." space ".u64 within, %1; cvta." space ".u64 %0, within; }"                       \
        : "=l"(tagged)                                                                                                 \
        : "l"(pointer));                                                                                               \
    return tagged;                                                                                                     \
  }
GPUSIM_ASSUME(assume_shared, "shared")
GPUSIM_ASSUME(assume_local, "local")
GPUSIM_ASSUME(assume_global, "global")
GPUSIM_ASSUME(assume_block, "block")
GPUSIM_ASSUME(assume_const, "const")
#undef GPUSIM_ASSUME

}  // namespace gpusim

#undef GPUSIM_INLINE

// Vector types, with the alignments that let the compiler load and store them whole.
#pragma once

#define GPUSIM_VECTORS(name, T)                                                                                        \
  struct name##1 { T x; };                                                                                             \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; };                                                                   \
  struct name##3 { T x, y, z; };                                                                                       \
  struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; };                                        \
  GPUSIM_ANYWHERE name##1 make_##name##1(T x) { return {x}; }                                                          \
  GPUSIM_ANYWHERE name##2 make_##name##2(T x, T y) { return {x, y}; }                                                  \
  GPUSIM_ANYWHERE name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }                                          \
  GPUSIM_ANYWHERE name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
GPUSIM_VECTORS(char, signed char)
GPUSIM_VECTORS(uchar, unsigned char)
GPUSIM_VECTORS(short, short)
GPUSIM_VECTORS(ushort, unsigned short)
GPUSIM_VECTORS(int, int)
GPUSIM_VECTORS(uint, unsigned)
GPUSIM_VECTORS(long, long)
GPUSIM_VECTORS(ulong, unsigned long)
GPUSIM_VECTORS(longlong, long long)
GPUSIM_VECTORS(ulonglong, unsigned long long)
GPUSIM_VECTORS(float, float)
GPUSIM_VECTORS(double, double)
#undef GPUSIM_VECTORS

struct dim3 {
  unsigned x, y, z;
  GPUSIM_ANYWHERE constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  GPUSIM_ANYWHERE constexpr dim3(uint3 sizes) : x(sizes.x), y(sizes.y), z(sizes.z) {}
  GPUSIM_ANYWHERE constexpr operator uint3() const { return {x, y, z}; }
};

// clang declares these conversions, and leaves them to the toolkit.
#define GPUSIM_CONVERSIONS(variable)                                                                                   \
  GPUSIM_DEVICE __cuda_builtin_##variable##_t::operator dim3() const { return {x, y, z}; }                             \
  GPUSIM_DEVICE __cuda_builtin_##variable##_t::operator uint3() const { return {x, y, z}; }
GPUSIM_CONVERSIONS(threadIdx)
GPUSIM_CONVERSIONS(blockIdx)
GPUSIM_CONVERSIONS(blockDim)
GPUSIM_CONVERSIONS(gridDim)
#undef GPUSIM_CONVERSIONS

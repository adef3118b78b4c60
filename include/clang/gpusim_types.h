// Vector types, with the alignments that let the compiler load and store them whole.
#pragma once

#define GPUSIM_MAKE(Vector, ...) { Vector made = {__VA_ARGS__}; return made; }
#define GPUSIM_VECTORS(name, T)                                                                                        \
  typedef struct name##1 { T x; } name##1;                                                                             \
  typedef struct __align__(2 * sizeof(T)) name##2 { T x, y; } name##2;                                                 \
  typedef struct name##3 { T x, y, z; } name##3;                                                                       \
  typedef struct __align__(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; } name##4;                      \
  GPUSIM_ANYWHERE name##1 make_##name##1(T x) GPUSIM_MAKE(name##1, x)                                                  \
  GPUSIM_ANYWHERE name##2 make_##name##2(T x, T y) GPUSIM_MAKE(name##2, x, y)                                          \
  GPUSIM_ANYWHERE name##3 make_##name##3(T x, T y, T z) GPUSIM_MAKE(name##3, x, y, z)                                  \
  GPUSIM_ANYWHERE name##4 make_##name##4(T x, T y, T z, T w) GPUSIM_MAKE(name##4, x, y, z, w)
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

typedef struct dim3 {
  unsigned x, y, z;
#ifdef __cplusplus
  GPUSIM_ANYWHERE constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  GPUSIM_ANYWHERE constexpr dim3(uint3 sizes) : x(sizes.x), y(sizes.y), z(sizes.z) {}
  GPUSIM_ANYWHERE constexpr operator uint3() const { return {x, y, z}; }
#endif
} dim3;

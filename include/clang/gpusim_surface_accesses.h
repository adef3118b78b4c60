// Reading and writing through a surface object. The first coordinate counts bytes.
#pragma once

#define GPUSIM_LIST(...) __VA_ARGS__
// One access serves every size: the operands are a half word and four words, of which the instruction names some.
#define GPUSIM_READ(form, data, place, inputs)                                                                         \
  asm volatile("suld.b." form " " data ", [%5, " place "];"                                                            \
               : "=h"(bits.half), "=r"(bits.words[0]), "=r"(bits.words[1]), "=r"(bits.words[2]), "=r"(bits.words[3])   \
               : "l"(surface), GPUSIM_LIST inputs                                                                      \
               : "memory")
#define GPUSIM_WRITE(form, data, place, inputs)                                                                        \
  asm volatile("sust.b." form " [%5, " place "], " data ";"                                                            \
               :                                                                                                       \
               : "h"(bits.half), "r"(bits.words[0]), "r"(bits.words[1]), "r"(bits.words[2]), "r"(bits.words[3]),       \
                 "l"(surface), GPUSIM_LIST inputs                                                                      \
               : "memory")
#define GPUSIM_BY_MODE(ACCESS, form, ...)                                                                              \
  {                                                                                                                    \
    if (mode == cudaBoundaryModeZero) ACCESS(form ".zero", __VA_ARGS__);                                               \
    else if (mode == cudaBoundaryModeClamp) ACCESS(form ".clamp", __VA_ARGS__);                                        \
    else ACCESS(form ".trap", __VA_ARGS__);                                                                            \
  }
#define GPUSIM_BY_SIZE(ACCESS, geometry, ...)                                                                          \
  if constexpr (sizeof(T) == 1) GPUSIM_BY_MODE(ACCESS, geometry ".b8", "{%0}", __VA_ARGS__)                            \
  else if constexpr (sizeof(T) == 2) GPUSIM_BY_MODE(ACCESS, geometry ".b16", "{%0}", __VA_ARGS__)                      \
  else if constexpr (sizeof(T) == 4) GPUSIM_BY_MODE(ACCESS, geometry ".b32", "{%1}", __VA_ARGS__)                      \
  else if constexpr (sizeof(T) == 8) GPUSIM_BY_MODE(ACCESS, geometry ".v2.b32", "{%1, %2}", __VA_ARGS__)               \
  else GPUSIM_BY_MODE(ACCESS, geometry ".v4.b32", "{%1, %2, %3, %4}", __VA_ARGS__)

template <class T> struct gpusim_surface_bits {
  static_assert(sizeof(T) <= 16 && (sizeof(T) & (sizeof(T) - 1)) == 0, "the size must be a power of two, up to 16");
  unsigned short half;
  unsigned words[4];
  GPUSIM_DEVICE void* start() { return sizeof(T) < 4 ? (void*)&half : words; }
};

// The inputs are %6 and on.
#define GPUSIM_SURFACE(name, parameters, geometry, place, inputs)                                                      \
  template <class T>                                                                                                   \
  GPUSIM_DEVICE T name##read(cudaSurfaceObject_t surface, GPUSIM_LIST parameters,                                      \
                             cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {                                    \
    gpusim_surface_bits<T> bits;                                                                                       \
    GPUSIM_BY_SIZE(GPUSIM_READ, geometry, place, inputs)                                                               \
    T value;                                                                                                           \
    __builtin_memcpy(&value, bits.start(), sizeof(T));                                                                 \
    return value;                                                                                                      \
  }                                                                                                                    \
  template <class T, class... Rest>                                                                                    \
  GPUSIM_DEVICE void name##read(T* value, cudaSurfaceObject_t surface, Rest... rest) {                                 \
    *value = name##read<T>(surface, rest...);                                                                          \
  }                                                                                                                    \
  template <class T>                                                                                                   \
  GPUSIM_DEVICE void name##write(T value, cudaSurfaceObject_t surface, GPUSIM_LIST parameters,                         \
                                 cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {                                \
    gpusim_surface_bits<T> bits = {};                                                                                  \
    __builtin_memcpy(bits.start(), &value, sizeof(T));                                                                 \
    GPUSIM_BY_SIZE(GPUSIM_WRITE, geometry, place, inputs)                                                              \
  }

GPUSIM_SURFACE(surf1D, (int x), "1d", "{%6}", ("r"(x)))
GPUSIM_SURFACE(surf2D, (int x, int y), "2d", "{%6, %7}", ("r"(x), "r"(y)))
GPUSIM_SURFACE(surf3D, (int x, int y, int z), "3d", "{%6, %7, %8, %8}", ("r"(x), "r"(y), "r"(z)))
GPUSIM_SURFACE(surf1DLayered, (int x, int layer), "a1d", "{%6, %7}", ("r"(layer), "r"(x)))
GPUSIM_SURFACE(surf2DLayered, (int x, int y, int layer), "a2d", "{%6, %7, %8, %8}", ("r"(layer), "r"(x), "r"(y)))

#undef GPUSIM_SURFACE
#undef GPUSIM_BY_SIZE
#undef GPUSIM_BY_MODE
#undef GPUSIM_WRITE
#undef GPUSIM_READ
#undef GPUSIM_LIST

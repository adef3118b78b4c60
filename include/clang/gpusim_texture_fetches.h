// Reading through a texture object.
#pragma once

// A fetch gives four 32-bit channels, whatever the texel has.
template <class T, class Fetched> GPUSIM_DEVICE T gpusim_texel(Fetched (&fetched)[4]) {
  gpusim_channel_of<T> channels[sizeof(T) / sizeof(gpusim_channel_of<T>)];
  static_assert(sizeof(channels[0]) <= 4, "a texture's channels have at most 32 bits");
  for (unsigned i = 0; i < sizeof(T) / sizeof(channels[0]); i++) channels[i] = fetched[i];
  T texel;
  __builtin_memcpy(&texel, channels, sizeof(T));
  return texel;
}

#define GPUSIM_LIST(...) __VA_ARGS__
#define GPUSIM_FETCH_AS(Fetched, constraint, instruction, place, inputs)                                               \
  {                                                                                                                    \
    Fetched c[4];                                                                                                      \
    asm(instruction " {%0, %1, %2, %3}, [%4, " place ";"                                                               \
        : constraint(c[0]), constraint(c[1]), constraint(c[2]), constraint(c[3])                                       \
        : "l"(texture), GPUSIM_LIST inputs);                                                                           \
    return gpusim_texel<T>(c);                                                                                         \
  }
// The inputs are %5 and on. The second form stores through a pointer.
#define GPUSIM_FETCH(name, parameters, form, coordinate, place, inputs)                                                \
  template <class T> GPUSIM_DEVICE T name(cudaTextureObject_t texture, GPUSIM_LIST parameters) {                       \
    using Channel = gpusim_channel_of<T>;                                                                              \
    if constexpr (Channel(0.5) != 0) GPUSIM_FETCH_AS(float, "=f", form ".v4.f32." coordinate, place, inputs)           \
    else if constexpr (Channel(-1) < 0) GPUSIM_FETCH_AS(int, "=r", form ".v4.s32." coordinate, place, inputs)          \
    else GPUSIM_FETCH_AS(unsigned, "=r", form ".v4.u32." coordinate, place, inputs)                                    \
  }                                                                                                                    \
  template <class T, class... Rest> GPUSIM_DEVICE void name(T* texel, cudaTextureObject_t texture, Rest... rest) {     \
    *texel = name<T>(texture, rest...);                                                                                \
  }
// With it comes the fetch from a given level of a mipmap.
#define GPUSIM_GEOMETRY(name, parameters, geometry, place, inputs)                                                     \
  GPUSIM_FETCH(name, parameters, "tex." geometry, "f32", place "]", inputs)                                            \
  GPUSIM_FETCH(name##Lod, (GPUSIM_LIST parameters, float level), "tex.level." geometry, "f32", place "], %[level]",    \
               (GPUSIM_LIST inputs, [level] "f"(level)))

GPUSIM_FETCH(tex1Dfetch, (int x), "tex.1d", "s32", "{%5}]", ("r"(x)))
GPUSIM_GEOMETRY(tex1D, (float x), "1d", "{%5}", ("f"(x)))
GPUSIM_GEOMETRY(tex2D, (float x, float y), "2d", "{%5, %6}", ("f"(x), "f"(y)))
GPUSIM_GEOMETRY(tex3D, (float x, float y, float z), "3d", "{%5, %6, %7, %7}", ("f"(x), "f"(y), "f"(z)))
GPUSIM_GEOMETRY(tex1DLayered, (float x, int layer), "a1d", "{%5, %6}", ("r"(layer), "f"(x)))
GPUSIM_GEOMETRY(tex2DLayered, (float x, float y, int layer), "a2d", "{%5, %6, %7, %7}", ("r"(layer), "f"(x), "f"(y)))
GPUSIM_GEOMETRY(texCubemap, (float x, float y, float z), "cube", "{%5, %6, %7, %7}", ("f"(x), "f"(y), "f"(z)))
GPUSIM_GEOMETRY(texCubemapLayered, (float x, float y, float z, int layer), "acube", "{%5, %6, %7, %8}",
                ("r"(layer), "f"(x), "f"(y), "f"(z)))

#undef GPUSIM_GEOMETRY
#undef GPUSIM_FETCH
#undef GPUSIM_FETCH_AS
#undef GPUSIM_LIST

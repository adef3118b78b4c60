// Arrays, and the texture and surface objects over them.
#pragma once

typedef struct cudaMipmappedArray* cudaMipmappedArray_t;
typedef const struct cudaMipmappedArray* cudaMipmappedArray_const_t;
typedef unsigned long long cudaTextureObject_t, cudaSurfaceObject_t;

#define cudaArrayDefault 0
#define cudaArrayLayered 1
#define cudaArraySurfaceLoadStore 2
#define cudaArrayCubemap 4
#define cudaArrayTextureGather 8

enum cudaChannelFormatKind {
  cudaChannelFormatKindSigned, cudaChannelFormatKindUnsigned, cudaChannelFormatKindFloat, cudaChannelFormatKindNone
};
enum cudaResourceType {
  cudaResourceTypeArray, cudaResourceTypeMipmappedArray, cudaResourceTypeLinear, cudaResourceTypePitch2D
};
enum cudaTextureAddressMode { cudaAddressModeWrap, cudaAddressModeClamp, cudaAddressModeMirror, cudaAddressModeBorder };
enum cudaTextureFilterMode { cudaFilterModePoint, cudaFilterModeLinear };
enum cudaTextureReadMode { cudaReadModeElementType, cudaReadModeNormalizedFloat };
enum cudaSurfaceBoundaryMode { cudaBoundaryModeZero, cudaBoundaryModeClamp, cudaBoundaryModeTrap };

// The bits of each channel.
struct cudaChannelFormatDesc { int x, y, z, w; enum cudaChannelFormatKind f; };

struct cudaResourceDesc {
  enum cudaResourceType resType;
  union {
    struct { cudaArray_t array; } array;
    struct { cudaMipmappedArray_t mipmap; } mipmap;
    struct { void* devPtr; struct cudaChannelFormatDesc desc; size_t sizeInBytes; } linear;
    struct { void* devPtr; struct cudaChannelFormatDesc desc; size_t width, height, pitchInBytes; } pitch2D;
    struct { int reserved[32]; } reserved;
  } res;
  unsigned flags;
};

struct cudaTextureDesc {
  enum cudaTextureAddressMode addressMode[3];
  enum cudaTextureFilterMode filterMode;
  enum cudaTextureReadMode readMode;
  int sRGB;
  float borderColor[4];
  int normalizedCoords;
  unsigned maxAnisotropy;
  enum cudaTextureFilterMode mipmapFilterMode;
  float mipmapLevelBias, minMipmapLevelClamp, maxMipmapLevelClamp;
  int disableTrilinearOptimization, seamlessCubemap;
};

// Programs pass a null pointer for it.
struct cudaResourceViewDesc;

GPUSIM_API struct cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w, enum cudaChannelFormatKind);
GPUSIM_CALL cudaMallocArray(cudaArray_t*, const struct cudaChannelFormatDesc*, size_t width,
                            size_t height GPUSIM_DEFAULT(0), unsigned flags GPUSIM_DEFAULT(0));
GPUSIM_CALL cudaMalloc3DArray(cudaArray_t*, const struct cudaChannelFormatDesc*, struct cudaExtent,
                              unsigned flags GPUSIM_DEFAULT(0));
GPUSIM_CALL cudaFreeArray(cudaArray_t);
GPUSIM_CALL cudaArrayGetInfo(struct cudaChannelFormatDesc*, struct cudaExtent*, unsigned* flags, cudaArray_t);
GPUSIM_CALL cudaGetChannelDesc(struct cudaChannelFormatDesc*, cudaArray_const_t);
GPUSIM_CALL cudaMallocMipmappedArray(cudaMipmappedArray_t*, const struct cudaChannelFormatDesc*, struct cudaExtent,
                                     unsigned levels, unsigned flags GPUSIM_DEFAULT(0));
GPUSIM_CALL cudaGetMipmappedArrayLevel(cudaArray_t*, cudaMipmappedArray_const_t, unsigned level);
GPUSIM_CALL cudaFreeMipmappedArray(cudaMipmappedArray_t);

GPUSIM_CALL cudaCreateTextureObject(cudaTextureObject_t*, const struct cudaResourceDesc*, const struct cudaTextureDesc*,
                                    const struct cudaResourceViewDesc*);
GPUSIM_CALL cudaDestroyTextureObject(cudaTextureObject_t);
GPUSIM_CALL cudaGetTextureObjectResourceDesc(struct cudaResourceDesc*, cudaTextureObject_t);
GPUSIM_CALL cudaGetTextureObjectTextureDesc(struct cudaTextureDesc*, cudaTextureObject_t);
GPUSIM_CALL cudaCreateSurfaceObject(cudaSurfaceObject_t*, const struct cudaResourceDesc*);
GPUSIM_CALL cudaDestroySurfaceObject(cudaSurfaceObject_t);
GPUSIM_CALL cudaGetSurfaceObjectResourceDesc(struct cudaResourceDesc*, cudaSurfaceObject_t);

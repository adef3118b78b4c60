// Allocating linear memory: on the device, pinned, managed, and from pools.
#pragma once

typedef struct CUmemPoolHandle_st* cudaMemPool_t;

#define cudaHostAllocDefault 0
#define cudaHostAllocPortable 1
#define cudaHostAllocMapped 2
#define cudaHostAllocWriteCombined 4
#define cudaHostRegisterDefault 0
#define cudaHostRegisterPortable 1
#define cudaHostRegisterMapped 2
#define cudaHostRegisterIoMemory 4
#define cudaHostRegisterReadOnly 8
#define cudaMemAttachGlobal 1
#define cudaMemAttachHost 2
#define cudaMemAttachSingle 4

enum cudaMemoryType { cudaMemoryTypeUnregistered, cudaMemoryTypeHost, cudaMemoryTypeDevice, cudaMemoryTypeManaged };
enum cudaMemoryAdvise {
  cudaMemAdviseSetReadMostly = 1, cudaMemAdviseUnsetReadMostly, cudaMemAdviseSetPreferredLocation,
  cudaMemAdviseUnsetPreferredLocation, cudaMemAdviseSetAccessedBy, cudaMemAdviseUnsetAccessedBy
};
enum cudaMemRangeAttribute {
  cudaMemRangeAttributeReadMostly = 1, cudaMemRangeAttributePreferredLocation, cudaMemRangeAttributeAccessedBy,
  cudaMemRangeAttributeLastPrefetchLocation, cudaMemRangeAttributePreferredLocationType,
  cudaMemRangeAttributePreferredLocationId, cudaMemRangeAttributeLastPrefetchLocationType,
  cudaMemRangeAttributeLastPrefetchLocationId
};
enum cudaMemLocationType {
  cudaMemLocationTypeInvalid, cudaMemLocationTypeNone = 0, cudaMemLocationTypeDevice, cudaMemLocationTypeHost,
  cudaMemLocationTypeHostNuma, cudaMemLocationTypeHostNumaCurrent
};
enum cudaMemAllocationType { cudaMemAllocationTypeInvalid, cudaMemAllocationTypePinned, cudaMemAllocationTypeManaged };
enum cudaMemAllocationHandleType {
  cudaMemHandleTypeNone, cudaMemHandleTypePosixFileDescriptor, cudaMemHandleTypeWin32, cudaMemHandleTypeWin32Kmt = 4,
  cudaMemHandleTypeFabric = 8
};
enum cudaMemAccessFlags { cudaMemAccessFlagsProtNone, cudaMemAccessFlagsProtRead, cudaMemAccessFlagsProtReadWrite = 3 };
enum cudaMemPoolAttr {
  cudaMemPoolReuseFollowEventDependencies = 1, cudaMemPoolReuseAllowOpportunistic,
  cudaMemPoolReuseAllowInternalDependencies, cudaMemPoolAttrReleaseThreshold, cudaMemPoolAttrReservedMemCurrent,
  cudaMemPoolAttrReservedMemHigh, cudaMemPoolAttrUsedMemCurrent, cudaMemPoolAttrUsedMemHigh
};

struct cudaExtent { size_t width, height, depth; };
struct cudaPitchedPtr { void* ptr; size_t pitch, xsize, ysize; };
struct cudaMemLocation { enum cudaMemLocationType type; int id; };
struct cudaMemAccessDesc { struct cudaMemLocation location; enum cudaMemAccessFlags flags; };
struct cudaPointerAttributes {
  enum cudaMemoryType type;
  int device;
  void *devicePointer, *hostPointer;
  long reserved[8];
};
struct cudaMemPoolProps {
  enum cudaMemAllocationType allocType;
  enum cudaMemAllocationHandleType handleTypes;
  struct cudaMemLocation location;
  void* win32SecurityAttributes;
  size_t maxSize;
  unsigned short usage;
  unsigned char reserved[54];
};

GPUSIM_ANYWHERE struct cudaExtent make_cudaExtent(size_t width, size_t height, size_t depth)
  GPUSIM_MAKE(struct cudaExtent, width, height, depth)
GPUSIM_ANYWHERE struct cudaPitchedPtr make_cudaPitchedPtr(void* start, size_t pitch, size_t width, size_t height)
  GPUSIM_MAKE(struct cudaPitchedPtr, start, pitch, width, height)

GPUSIM_CALL cudaMalloc(void**, size_t bytes);
GPUSIM_CALL cudaMallocPitch(void**, size_t* pitch, size_t row_bytes, size_t rows);
GPUSIM_CALL cudaMalloc3D(struct cudaPitchedPtr*, struct cudaExtent);
GPUSIM_CALL cudaFree(void*);
GPUSIM_CALL cudaMemGetInfo(size_t* available, size_t* total);
GPUSIM_CALL cudaPointerGetAttributes(struct cudaPointerAttributes*, const void*);
GPUSIM_CALL cudaGetSymbolAddress(void**, const void* symbol);
GPUSIM_CALL cudaGetSymbolSize(size_t* bytes, const void* symbol);

GPUSIM_CALL cudaMallocHost(void**, size_t bytes);
GPUSIM_CALL cudaHostAlloc(void**, size_t bytes, unsigned flags);
GPUSIM_CALL cudaFreeHost(void*);
GPUSIM_CALL cudaHostRegister(void*, size_t bytes, unsigned flags);
GPUSIM_CALL cudaHostUnregister(void*);
GPUSIM_CALL cudaHostGetDevicePointer(void** on_device, void* on_host, unsigned flags);
GPUSIM_CALL cudaHostGetFlags(unsigned* flags, void*);

GPUSIM_CALL cudaMallocManaged(void**, size_t bytes, unsigned flags GPUSIM_DEFAULT(cudaMemAttachGlobal));
GPUSIM_CALL cudaMemPrefetchAsync(const void*, size_t bytes, struct cudaMemLocation, unsigned flags,
                                 cudaStream_t GPUSIM_DEFAULT(0));
GPUSIM_CALL cudaMemAdvise(const void*, size_t bytes, enum cudaMemoryAdvise, struct cudaMemLocation);
GPUSIM_CALL cudaMemRangeGetAttribute(void* value, size_t room, enum cudaMemRangeAttribute, const void*, size_t bytes);
GPUSIM_CALL cudaStreamAttachMemAsync(cudaStream_t, void*, size_t bytes GPUSIM_DEFAULT(0),
                                     unsigned flags GPUSIM_DEFAULT(cudaMemAttachSingle));

GPUSIM_CALL cudaMallocAsync(void**, size_t bytes, cudaStream_t);
GPUSIM_CALL cudaMallocFromPoolAsync(void**, size_t bytes, cudaMemPool_t, cudaStream_t);
GPUSIM_CALL cudaFreeAsync(void*, cudaStream_t);
GPUSIM_CALL cudaMemPoolCreate(cudaMemPool_t*, const struct cudaMemPoolProps*);
GPUSIM_CALL cudaMemPoolDestroy(cudaMemPool_t);
GPUSIM_CALL cudaMemPoolGetAttribute(cudaMemPool_t, enum cudaMemPoolAttr, void* value);
GPUSIM_CALL cudaMemPoolSetAttribute(cudaMemPool_t, enum cudaMemPoolAttr, void* value);
GPUSIM_CALL cudaMemPoolTrimTo(cudaMemPool_t, size_t kept_bytes);
GPUSIM_CALL cudaDeviceGetDefaultMemPool(cudaMemPool_t*, int device);
GPUSIM_CALL cudaDeviceGetMemPool(cudaMemPool_t*, int device);
GPUSIM_CALL cudaDeviceSetMemPool(int device, cudaMemPool_t);

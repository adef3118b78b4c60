// Copying and setting memory, in every shape.
#pragma once

typedef struct cudaArray* cudaArray_t;
typedef const struct cudaArray* cudaArray_const_t;

enum cudaMemcpyKind {
  cudaMemcpyHostToHost, cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost, cudaMemcpyDeviceToDevice, cudaMemcpyDefault
};

struct cudaPos { size_t x, y, z; };
struct cudaMemcpy3DParms {
  cudaArray_t srcArray;
  struct cudaPos srcPos;
  struct cudaPitchedPtr srcPtr;
  cudaArray_t dstArray;
  struct cudaPos dstPos;
  struct cudaPitchedPtr dstPtr;
  struct cudaExtent extent;
  enum cudaMemcpyKind kind;
};

GPUSIM_ANYWHERE struct cudaPos make_cudaPos(size_t x, size_t y, size_t z) GPUSIM_MAKE(struct cudaPos, x, y, z)

// Each has a second form, whose name ends in Async and which takes a stream.
#define GPUSIM_BOTH(name, ...)                                                                                         \
  GPUSIM_CALL name(__VA_ARGS__);                                                                                       \
  GPUSIM_CALL name##Async(__VA_ARGS__, cudaStream_t GPUSIM_DEFAULT(0))
GPUSIM_BOTH(cudaMemcpy, void* to, const void* from, size_t bytes, enum cudaMemcpyKind);
GPUSIM_BOTH(cudaMemcpyPeer, void* to, int to_device, const void* from, int from_device, size_t bytes);
GPUSIM_BOTH(cudaMemcpy2D, void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t row_bytes, size_t rows,
            enum cudaMemcpyKind);
GPUSIM_BOTH(cudaMemcpy3D, const struct cudaMemcpy3DParms*);
GPUSIM_BOTH(cudaMemcpyToArray, cudaArray_t to, size_t x, size_t y, const void* from, size_t bytes, enum cudaMemcpyKind);
GPUSIM_BOTH(cudaMemcpyFromArray, void* to, cudaArray_const_t from, size_t x, size_t y, size_t bytes,
            enum cudaMemcpyKind);
GPUSIM_BOTH(cudaMemcpy2DToArray, cudaArray_t to, size_t x, size_t y, const void* from, size_t pitch, size_t row_bytes,
            size_t rows, enum cudaMemcpyKind);
GPUSIM_BOTH(cudaMemcpy2DFromArray, void* to, size_t pitch, cudaArray_const_t from, size_t x, size_t y, size_t row_bytes,
            size_t rows, enum cudaMemcpyKind);
GPUSIM_BOTH(cudaMemset, void*, int byte, size_t bytes);
GPUSIM_BOTH(cudaMemset2D, void*, size_t pitch, int byte, size_t row_bytes, size_t rows);
GPUSIM_BOTH(cudaMemset3D, struct cudaPitchedPtr, int byte, struct cudaExtent);
#undef GPUSIM_BOTH

GPUSIM_CALL cudaMemcpy2DArrayToArray(cudaArray_t to, size_t to_x, size_t to_y, cudaArray_const_t from, size_t from_x,
                                     size_t from_y, size_t row_bytes, size_t rows,
                                     enum cudaMemcpyKind GPUSIM_DEFAULT(cudaMemcpyDeviceToDevice));
GPUSIM_CALL cudaMemcpyToSymbol(const void* symbol, const void* from, size_t bytes, size_t offset GPUSIM_DEFAULT(0),
                               enum cudaMemcpyKind GPUSIM_DEFAULT(cudaMemcpyHostToDevice));
GPUSIM_CALL cudaMemcpyFromSymbol(void* to, const void* symbol, size_t bytes, size_t offset GPUSIM_DEFAULT(0),
                                 enum cudaMemcpyKind GPUSIM_DEFAULT(cudaMemcpyDeviceToHost));
GPUSIM_CALL cudaMemcpyToSymbolAsync(const void* symbol, const void* from, size_t bytes, size_t offset,
                                    enum cudaMemcpyKind, cudaStream_t GPUSIM_DEFAULT(0));
GPUSIM_CALL cudaMemcpyFromSymbolAsync(void* to, const void* symbol, size_t bytes, size_t offset, enum cudaMemcpyKind,
                                      cudaStream_t GPUSIM_DEFAULT(0));

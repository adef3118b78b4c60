// The common part of cuBLAS, for real numbers. Its values and symbols are those of cuBLAS 13.0.
#pragma once

#include "gpusim_cublas_types.h"

// Helpers that programs carry along look for these to learn that the API is there.
#define CUBLAS_API_H_
#define CUBLAS_V2_H_

#define cublasCreate cublasCreate_v2
#define cublasDestroy cublasDestroy_v2
#define cublasGetVersion cublasGetVersion_v2
#define cublasGetStream cublasGetStream_v2
#define cublasSetStream cublasSetStream_v2
#define cublasSetWorkspace cublasSetWorkspace_v2
#define cublasGetPointerMode cublasGetPointerMode_v2
#define cublasSetPointerMode cublasSetPointerMode_v2
#define cublasSaxpy cublasSaxpy_v2
#define cublasDaxpy cublasDaxpy_v2
#define cublasSscal cublasSscal_v2
#define cublasDscal cublasDscal_v2
#define cublasSdot cublasSdot_v2
#define cublasDdot cublasDdot_v2
#define cublasSnrm2 cublasSnrm2_v2
#define cublasDnrm2 cublasDnrm2_v2
#define cublasSasum cublasSasum_v2
#define cublasDasum cublasDasum_v2
#define cublasScopy cublasScopy_v2
#define cublasDcopy cublasDcopy_v2
#define cublasSswap cublasSswap_v2
#define cublasDswap cublasDswap_v2
#define cublasSrot cublasSrot_v2
#define cublasDrot cublasDrot_v2
#define cublasSgemv cublasSgemv_v2
#define cublasDgemv cublasDgemv_v2
#define cublasSger cublasSger_v2
#define cublasDger cublasDger_v2
#define cublasSsymv cublasSsymv_v2
#define cublasDsymv cublasDsymv_v2
#define cublasStrsv cublasStrsv_v2
#define cublasDtrsv cublasDtrsv_v2
#define cublasSgemm cublasSgemm_v2
#define cublasDgemm cublasDgemm_v2
#define cublasIsamax cublasIsamax_v2
#define cublasIdamax cublasIdamax_v2
#define cublasIsamin cublasIsamin_v2
#define cublasIdamin cublasIdamin_v2

#ifdef __cplusplus
extern "C" {
#endif

cublasStatus_t cublasCreate(cublasHandle_t*);
cublasStatus_t cublasDestroy(cublasHandle_t);
cublasStatus_t cublasGetVersion(cublasHandle_t, int* version);
cublasStatus_t cublasGetProperty(libraryPropertyType, int* value);
cublasStatus_t cublasGetStream(cublasHandle_t, cudaStream_t*);
cublasStatus_t cublasSetStream(cublasHandle_t, cudaStream_t);
cublasStatus_t cublasSetWorkspace(cublasHandle_t, void*, size_t bytes);
cublasStatus_t cublasGetPointerMode(cublasHandle_t, cublasPointerMode_t*);
cublasStatus_t cublasSetPointerMode(cublasHandle_t, cublasPointerMode_t);
cublasStatus_t cublasGetAtomicsMode(cublasHandle_t, cublasAtomicsMode_t*);
cublasStatus_t cublasSetAtomicsMode(cublasHandle_t, cublasAtomicsMode_t);
cublasStatus_t cublasGetMathMode(cublasHandle_t, cublasMath_t*);
cublasStatus_t cublasSetMathMode(cublasHandle_t, cublasMath_t);
const char* cublasGetStatusName(cublasStatus_t);
const char* cublasGetStatusString(cublasStatus_t);

// A step is the distance, in elements, from one element of a vector or one column of a matrix to the next.
#define GPUSIM_COPY(name, ...)                                                                                         \
  cublasStatus_t name(__VA_ARGS__, int element_bytes, const void* from, int from_step, void* to, int to_step);         \
  cublasStatus_t name##Async(__VA_ARGS__, int element_bytes, const void* from, int from_step, void* to, int to_step,   \
                             cudaStream_t);
GPUSIM_COPY(cublasSetVector, int n)
GPUSIM_COPY(cublasGetVector, int n)
GPUSIM_COPY(cublasSetMatrix, int rows, int columns)
GPUSIM_COPY(cublasGetMatrix, int rows, int columns)
#undef GPUSIM_COPY

// P is the letter of the precision, in both cases.
#define GPUSIM_LEVELS_1_AND_2(P, p, T)                                                                                 \
  cublasStatus_t cublas##P##axpy(cublasHandle_t, int n, const T* alpha, const T* x, int, T* y, int);                   \
  cublasStatus_t cublas##P##scal(cublasHandle_t, int n, const T* alpha, T* x, int);                                    \
  cublasStatus_t cublas##P##dot(cublasHandle_t, int n, const T* x, int, const T* y, int, T* result);                   \
  cublasStatus_t cublas##P##nrm2(cublasHandle_t, int n, const T* x, int, T* result);                                   \
  cublasStatus_t cublas##P##asum(cublasHandle_t, int n, const T* x, int, T* result);                                   \
  cublasStatus_t cublasI##p##amax(cublasHandle_t, int n, const T* x, int, int* place);                                 \
  cublasStatus_t cublasI##p##amin(cublasHandle_t, int n, const T* x, int, int* place);                                 \
  cublasStatus_t cublas##P##copy(cublasHandle_t, int n, const T* x, int, T* y, int);                                   \
  cublasStatus_t cublas##P##swap(cublasHandle_t, int n, T* x, int, T* y, int);                                         \
  cublasStatus_t cublas##P##rot(cublasHandle_t, int n, T* x, int, T* y, int, const T* cosine, const T* sine);          \
  cublasStatus_t cublas##P##gemv(cublasHandle_t, cublasOperation_t, int m, int n, const T* alpha, const T* a, int,     \
                                 const T* x, int, const T* beta, T* y, int);                                           \
  cublasStatus_t cublas##P##ger(cublasHandle_t, int m, int n, const T* alpha, const T* x, int, const T* y, int, T* a,  \
                                int);                                                                                  \
  cublasStatus_t cublas##P##symv(cublasHandle_t, cublasFillMode_t, int n, const T* alpha, const T* a, int, const T* x, \
                                 int, const T* beta, T* y, int);                                                       \
  cublasStatus_t cublas##P##trsv(cublasHandle_t, cublasFillMode_t, cublasOperation_t, cublasDiagType_t, int n,         \
                                 const T* a, int, T* x, int);
GPUSIM_LEVELS_1_AND_2(S, s, float)
GPUSIM_LEVELS_1_AND_2(D, d, double)
#undef GPUSIM_LEVELS_1_AND_2

#define GPUSIM_SUM(P, T)                                                                                               \
  cublasStatus_t cublas##P##geam(cublasHandle_t, cublasOperation_t, cublasOperation_t, int m, int n, const T* alpha,   \
                                 const T* a, int, const T* beta, const T* b, int, T* c, int);
GPUSIM_SUM(S, float)
GPUSIM_SUM(D, double)
#undef GPUSIM_SUM

// Every product starts with these.
#define GPUSIM_SHAPE cublasHandle_t, cublasOperation_t, cublasOperation_t, int m, int n, int k
#define GPUSIM_PRODUCTS(P, T)                                                                                          \
  cublasStatus_t cublas##P##gemm(GPUSIM_SHAPE, const T* alpha, const T* a, int, const T* b, int, const T* beta, T* c,  \
                                 int);                                                                                 \
  cublasStatus_t cublas##P##gemmBatched(GPUSIM_SHAPE, const T* alpha, const T* const* a, int, const T* const* b, int,  \
                                        const T* beta, T* const* c, int, int count);                                   \
  cublasStatus_t cublas##P##gemmStridedBatched(GPUSIM_SHAPE, const T* alpha, const T* a, int, long long, const T* b,   \
                                               int, long long, const T* beta, T* c, int, long long, int count);
GPUSIM_PRODUCTS(S, float)
GPUSIM_PRODUCTS(D, double)
#ifdef __cplusplus
GPUSIM_PRODUCTS(H, __half)
#endif
#undef GPUSIM_PRODUCTS

cublasStatus_t cublasSgemmEx(GPUSIM_SHAPE, const float* alpha, const void* a, cudaDataType, int, const void* b,
                             cudaDataType, int, const float* beta, void* c, cudaDataType, int);
cublasStatus_t cublasGemmEx(GPUSIM_SHAPE, const void* alpha, const void* a, cudaDataType, int, const void* b,
                            cudaDataType, int, const void* beta, void* c, cudaDataType, int, cublasComputeType_t,
                            cublasGemmAlgo_t);
cublasStatus_t cublasGemmBatchedEx(GPUSIM_SHAPE, const void* alpha, const void* const* a, cudaDataType, int,
                                   const void* const* b, cudaDataType, int, const void* beta, void* const* c,
                                   cudaDataType, int, int count, cublasComputeType_t, cublasGemmAlgo_t);
cublasStatus_t cublasGemmStridedBatchedEx(GPUSIM_SHAPE, const void* alpha, const void* a, cudaDataType, int, long long,
                                          const void* b, cudaDataType, int, long long, const void* beta, void* c,
                                          cudaDataType, int, long long, int count, cublasComputeType_t,
                                          cublasGemmAlgo_t);

#ifdef __cplusplus
}

// Older programs give the type to compute in as the type of an element.
extern "C++" {
inline bool gpusim_compute_type(cudaDataType given, cublasComputeType_t* type) {
  if (given == CUDA_R_16F) *type = CUBLAS_COMPUTE_16F;
  else if (given == CUDA_R_32F) *type = CUBLAS_COMPUTE_32F;
  else if (given == CUDA_R_64F) *type = CUBLAS_COMPUTE_64F;
  else if (given == CUDA_R_32I) *type = CUBLAS_COMPUTE_32I;
  else return false;
  return true;
}
#define GPUSIM_LIST(...) __VA_ARGS__
#define GPUSIM_OLDER(name, parameters, arguments)                                                                      \
  inline cublasStatus_t name(cublasHandle_t handle, cublasOperation_t of_a, cublasOperation_t of_b, int m, int n,      \
                             int k, const void* alpha, GPUSIM_LIST parameters, cudaDataType given,                     \
                             cublasGemmAlgo_t algorithm) {                                                             \
    cublasComputeType_t type;                                                                                          \
    if (!gpusim_compute_type(given, &type)) return CUBLAS_STATUS_NOT_SUPPORTED;                                        \
    return name(handle, of_a, of_b, m, n, k, alpha, GPUSIM_LIST arguments, type, algorithm);                           \
  }
GPUSIM_OLDER(cublasGemmEx,
             (const void* a, cudaDataType ta, int la, const void* b, cudaDataType tb, int lb, const void* beta, void* c,
              cudaDataType tc, int lc),
             (a, ta, la, b, tb, lb, beta, c, tc, lc))
GPUSIM_OLDER(cublasGemmBatchedEx,
             (const void* const* a, cudaDataType ta, int la, const void* const* b, cudaDataType tb, int lb,
              const void* beta, void* const* c, cudaDataType tc, int lc, int count),
             (a, ta, la, b, tb, lb, beta, c, tc, lc, count))
GPUSIM_OLDER(cublasGemmStridedBatchedEx,
             (const void* a, cudaDataType ta, int la, long long sa, const void* b, cudaDataType tb, int lb,
              long long sb, const void* beta, void* c, cudaDataType tc, int lc, long long sc, int count),
             (a, ta, la, sa, b, tb, lb, sb, beta, c, tc, lc, sc, count))
#undef GPUSIM_OLDER
#undef GPUSIM_LIST
}
#endif
#undef GPUSIM_SHAPE

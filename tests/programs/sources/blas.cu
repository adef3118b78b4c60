// cuBLAS and cuBLASLt on small integers, for which every order of summation gives the same result.
#include <cublasLt.h>
#include <cublas_v2.h>
#include <cuda_fp16.h>

#include "common.h"

void show_status(const char *what, cublasStatus_t status, bool always) {
  if (always || status != CUBLAS_STATUS_SUCCESS) printf("%s: %s\n", what, cublasGetStatusName(status));
}

#define BLAS(...) show_status("unexpected: " #__VA_ARGS__, (__VA_ARGS__), false)
#define SHOW_BLAS(label, ...) show_status(label, (__VA_ARGS__), true)

const cublasOperation_t N = CUBLAS_OP_N, T = CUBLAS_OP_T;
const float zero = 0, one = 1, two = 2;
cublasHandle_t handle;

// Sixty-four integers from -5 to 5.
template <typename Element> Element *numbers(int seed) {
  Element host[64];
  for (int i = 0; i < 64; i++) host[i] = Element(float((i * i + seed * i + seed) % 11 - 5));
  return device_copy(host, 64);
}

// Adding zero makes a negative zero print as a plain one.
template <typename Element> void print(const char *label, const Element *device, int count) {
  Element host[64];
  CHECK(cudaMemcpy(host, device, count * sizeof(Element), cudaMemcpyDeviceToHost));
  printf("%s:", label);
  for (int i = 0; i < count; i++) printf(" %g", (double)(float)host[i] + 0.0);
  printf("\n");
}

void products() {
  float *a = numbers<float>(1), *b = numbers<float>(2), *c;
  for (int i = 0; i < 4; i++) {
    const char *labels[] = {"sgemm NN", "sgemm TN", "sgemm NT", "sgemm TT"};
    c = numbers<float>(3);
    BLAS(cublasSgemm(handle, i % 2 ? T : N, i / 2 ? T : N, 3, 2, 4, &two, a, 5, b, 6, &one, c, 4));
    print(labels[i], c, 8);
  }
  CHECK(cudaMemset(c, 0xff, 48));
  BLAS(cublasSgemmStridedBatched(handle, N, N, 2, 2, 3, &one, a, 2, 7, b, 3, 0, &zero, c, 2, 4, 3));
  print("batched, over NaNs", c, 12);

  double alpha = 3, beta = -1, *wide = numbers<double>(3);
  BLAS(cublasDgemm(handle, T, N, 3, 2, 4, &alpha, numbers<double>(1), 4, numbers<double>(2), 4, &beta, wide, 3));
  print("dgemm", wide, 6);

  __half *x = numbers<__half>(1), *y = numbers<__half>(2), *z = numbers<__half>(3);
  BLAS(cublasGemmEx(handle, N, T, 4, 2, 8, &one, x, CUDA_R_16F, 4, y, CUDA_R_16F, 2, &zero, c, CUDA_R_32F, 4,
                    CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
  print("half to float", c, 8);
  __half unit = __float2half(1);
  BLAS(cublasGemmEx(handle, N, T, 4, 2, 8, &unit, x, CUDA_R_16F, 4, y, CUDA_R_16F, 2, &unit, z, CUDA_R_16F, 4,
                    CUBLAS_COMPUTE_16F, CUBLAS_GEMM_DEFAULT));
  print("half to half", z, 8);

  SHOW_BLAS("short leading dimension", cublasSgemm(handle, N, N, 3, 2, 4, &one, a, 2, b, 4, &one, c, 3));
  SHOW_BLAS("negative size", cublasSgemm(handle, N, N, -1, 2, 4, &one, a, 3, b, 4, &one, c, 3));
  SHOW_BLAS("no rows", cublasSgemm(handle, N, N, 0, 2, 4, &one, a, 3, b, 4, &one, c, 3));
  SHOW_BLAS("no handle", cublasSgemm(nullptr, N, N, 3, 2, 4, &one, a, 3, b, 4, &one, c, 3));
}

void vectors() {
  float *a = numbers<float>(1), *x = numbers<float>(2), *y = numbers<float>(3), result = 0;
  BLAS(cublasSgemv(handle, N, 3, 4, &two, a, 5, x, 2, &one, y, 1));
  BLAS(cublasSgemv(handle, T, 3, 4, &one, a, 5, x, 1, &zero, y + 4, 1));
  print("gemv", y, 8);
  BLAS(cublasSger(handle, 2, 3, &two, x, 1, y, 2, a, 3));
  print("ger", a, 9);
  BLAS(cublasSaxpy(handle, 4, &two, x, -1, y, 2));
  BLAS(cublasSscal(handle, 3, &two, y, 3));
  print("axpy and scal", y, 8);
  BLAS(cublasSdot(handle, 20, x, 1, y, 3, &result));
  printf("dot: %g\n", result);
  BLAS(cublasSnrm2(handle, 30, x, 2, &result));
  printf("nrm2: %.3f\n", result);
  int place = 0;
  BLAS(cublasIsamax(handle, 20, x + 3, 1, &place));
  VALUE(place);

  BLAS(cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE));
  BLAS(cublasSdot(handle, 5, x, 1, x, 1, a));
  BLAS(cublasSscal(handle, 4, a, y, 1));
  print("scaled by a dot product on the device", y, 4);
  BLAS(cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_HOST));

  float in[6] = {1, 2, 3, 4, 5, 6}, out[8] = {};
  BLAS(cublasSetMatrix(2, 2, sizeof(float), in, 3, x, 4));
  BLAS(cublasGetMatrix(3, 2, sizeof(float), x, 4, out, 4));
  print_host("set and get", out, 8);
}

void with_bias() {
  float *a = numbers<float>(1), *b = numbers<float>(2), *bias = numbers<float>(4), *d = numbers<float>(3);
  cublasLtHandle_t light;
  cublasLtMatmulDesc_t product;
  cublasLtMatrixLayout_t a_layout, b_layout, d_layout;
  cublasLtMatmulPreference_t preference;
  cublasLtEpilogue_t epilogue = CUBLASLT_EPILOGUE_BIAS;
  BLAS(cublasLtCreate(&light));
  BLAS(cublasLtMatmulDescCreate(&product, CUBLAS_COMPUTE_32F, CUDA_R_32F));
  BLAS(cublasLtMatmulDescSetAttribute(product, CUBLASLT_MATMUL_DESC_TRANSA, &T, sizeof T));
  BLAS(cublasLtMatmulDescSetAttribute(product, CUBLASLT_MATMUL_DESC_EPILOGUE, &epilogue, sizeof epilogue));
  BLAS(cublasLtMatmulDescSetAttribute(product, CUBLASLT_MATMUL_DESC_BIAS_POINTER, &bias, sizeof bias));
  BLAS(cublasLtMatrixLayoutCreate(&a_layout, CUDA_R_32F, 8, 4, 8));
  BLAS(cublasLtMatrixLayoutCreate(&b_layout, CUDA_R_32F, 8, 4, 8));
  BLAS(cublasLtMatrixLayoutCreate(&d_layout, CUDA_R_32F, 4, 4, 4));
  BLAS(cublasLtMatmulPreferenceCreate(&preference));
  cublasLtMatmulHeuristicResult_t best = {};
  int found = 0;
  BLAS(cublasLtMatmulAlgoGetHeuristic(light, product, a_layout, b_layout, d_layout, d_layout, preference, 1, &best,
                                      &found));
  VALUE(found);
  BLAS(cublasLtMatmul(light, product, &two, a, a_layout, b, b_layout, &zero, d, d_layout, d, d_layout, &best.algo,
                      nullptr, 0, nullptr));
  print("with a bias", d, 16);
  BLAS(cublasLtMatmulPreferenceDestroy(preference));
  BLAS(cublasLtMatrixLayoutDestroy(a_layout));
  BLAS(cublasLtMatmulDescDestroy(product));
  BLAS(cublasLtDestroy(light));
}

int main() {
  SHOW_BLAS("create", cublasCreate(&handle));
  products();
  cudaStream_t stream, kept = nullptr;
  CHECK(cudaStreamCreate(&stream));
  BLAS(cublasSetStream(handle, stream));
  BLAS(cublasGetStream(handle, &kept));
  VALUE(kept == stream);
  vectors();
  with_bias();
  SHOW_BLAS("destroy", cublasDestroy(handle));
}

// What the programs print with. No failure stops a program, so that one wrong answer does not hide the next.
#pragma once

#include <cuda_runtime.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

inline void show(const char *what, cudaError_t error) {
  printf("%s: %s\n", what, cudaGetErrorName(error));
  fflush(stdout);
}

inline void check(const char *what, cudaError_t error) {
  if (error != cudaSuccess) show(what, error);
}

// Prints a call only if it fails.
#define CHECK(...) check("unexpected: " #__VA_ARGS__, (__VA_ARGS__))
// Prints a call and what it returns, and clears the last error.
#define SHOW(...) (show(#__VA_ARGS__, (__VA_ARGS__)), (void)cudaGetLastError())
// Prints a launch and the error that it leaves.
#define SHOW_LAUNCH(...) (__VA_ARGS__, show(#__VA_ARGS__, cudaGetLastError()))
// Prints an expression and its value as an integer.
#define VALUE(...) printf("%s = %lld\n", #__VA_ARGS__, (long long)(__VA_ARGS__))

template <typename T> void print_host(const char *label, const T *values, int count) {
  printf("%s:", label);
  for (int i = 0; i < count; i++) printf(" %.10g", (double)values[i]);
  printf("\n");
}

template <typename T> void print_device(const char *label, const T *values, int count) {
  T *copy = (T *)calloc(count, sizeof(T));
  CHECK(cudaMemcpy(copy, values, count * sizeof(T), cudaMemcpyDeviceToHost));
  print_host(label, copy, count);
  free(copy);
}

template <typename T> T *device_zeros(size_t count) {
  T *values = nullptr;
  CHECK(cudaMalloc(&values, count * sizeof(T)));
  CHECK(cudaMemset(values, 0, count * sizeof(T)));
  CHECK(cudaDeviceSynchronize());
  return values;
}

template <typename T> T *device_copy(const T *source, size_t count) {
  T *values = nullptr;
  CHECK(cudaMalloc(&values, count * sizeof(T)));
  CHECK(cudaMemcpy(values, source, count * sizeof(T), cudaMemcpyHostToDevice));
  CHECK(cudaDeviceSynchronize());
  return values;
}

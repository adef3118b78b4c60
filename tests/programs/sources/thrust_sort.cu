// Thrust's algorithms, which choose their kernels and grids from what the runtime says of the device.
#include <thrust/copy.h>
#include <thrust/device_vector.h>
#include <thrust/host_vector.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sequence.h>
#include <thrust/sort.h>

#include <algorithm>
#include <cstdio>
#include <numeric>

struct ByLastDigit {
  __host__ __device__ bool operator()(int a, int b) const { return a % 10 < b % 10; }
};

struct IsOdd {
  __host__ __device__ bool operator()(int x) const { return x % 2; }
};

// The hash depends on every element and its place.
void print(const char *label, const thrust::host_vector<int> &values) {
  unsigned hash = 0;
  for (int value : values) hash = hash * 31 + value;
  printf("%s: %zu values, %d %d %d ... %d, hash %08x\n", label, values.size(), values[0], values[1], values[2],
         values.back(), hash);
}

int main() {
  const int count = 3000;
  thrust::host_vector<int> input(count);
  unsigned state = 1;
  for (int &value : input) value = ((state = state * 1664525 + 1013904223) >> 8) % 10000;

  thrust::device_vector<int> values = input;
  printf("sum: %d, on the host %d\n", thrust::reduce(values.begin(), values.end()),
         std::accumulate(input.begin(), input.end(), 0));

  thrust::device_vector<int> result(count);
  thrust::inclusive_scan(values.begin(), values.end(), result.begin());
  print("scan", result);
  result.resize(thrust::copy_if(values.begin(), values.end(), result.begin(), IsOdd()) - result.begin());
  print("odd values", result);

  // A comparison of the caller's own takes a merge sort, and plain integers take a radix sort.
  thrust::device_vector<int> keys(values.begin(), values.begin() + 500), places(500);
  thrust::sequence(places.begin(), places.end());
  thrust::stable_sort_by_key(keys.begin(), keys.end(), places.begin(), ByLastDigit());
  print("places by last digit", places);

  thrust::sort(values.begin(), values.end());
  print("sorted", values);
  std::sort(input.begin(), input.end());
  print("sorted on the host", input);
}

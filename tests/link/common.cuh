// Both files instantiate this, so each has a weak definition of it.
template <int N> __device__ __noinline__ int times(int x) { return N * x; }

// instances.ptx is nvcc 13.0's PTX for this, with the variable that gpusim adds for -k 'fill<TILE>'.
#define TILE 32
namespace {
template <unsigned N, class T = int>
__global__ void fill(T *__restrict__ out, int offset) {
  *out = N + offset;
}
}

// Texture and surface objects over arrays and linear memory. Coordinates are multiples of 1/8, so filters are exact.
#include "common.h"

enum Shape { Linear, Line, Plane, Volume, Layers, Cube };

__constant__ float3 points[6] = {{0.5f, 0.5f, 0.25f}, {1.25f, 1.75f, 1},  {-0.375f, 0.125f, 0},
                                 {3.5f, 2.5f, 1.5f},  {0.875f, -1.25f, 1}, {5.125f, 1.5f, 0}};
__constant__ float3 faces[6] = {{1, 0.375f, 0.625f},  {-1, 0.375f, 0.625f}, {0.375f, 1, 0.625f},
                                {0.375f, -1, 0.625f}, {0.375f, 0.625f, 1},  {0.375f, 0.625f, -1}};

template <Shape shape> __global__ void sample(cudaTextureObject_t texture, float *out) {
  int i = threadIdx.x;
  float3 p = shape == Cube ? faces[i] : points[i];
  if (shape == Linear) out[i] = tex1Dfetch<float>(texture, 4 * i - 1);
  if (shape == Line) out[i] = tex1D<float>(texture, p.x);
  if (shape == Plane) out[i] = tex2D<float>(texture, p.x, p.y);
  if (shape == Volume) out[i] = tex3D<float>(texture, p.x, p.y, p.z);
  if (shape == Layers) out[i] = tex2DLayered<float>(texture, p.x, p.y, i % 3);
  if (shape == Cube) out[i] = texCubemap<float>(texture, p.x, p.y, p.z);
}

__global__ void read_colour(cudaTextureObject_t texture, float4 *out) { *out = tex1Dfetch<float4>(texture, 1); }

__global__ void negate_row(cudaSurfaceObject_t surface) {
  float value = surf2Dread<float>(surface, 4 * threadIdx.x, 1, cudaBoundaryModeZero);
  surf2Dwrite(-value, surface, 4 * threadIdx.x, 2, cudaBoundaryModeZero);
}

float texels[96], *out;
cudaChannelFormatDesc one_float = cudaCreateChannelDesc<float>();

cudaResourceDesc array_of(size_t height, size_t depth, unsigned flags) {
  cudaResourceDesc resource = {cudaResourceTypeArray};
  CHECK(cudaMalloc3DArray(&resource.res.array.array, &one_float, make_cudaExtent(4, height, depth), flags));
  cudaMemcpy3DParms copy = {};
  copy.srcPtr = make_cudaPitchedPtr(texels, 16, 4, height ? height : 1);
  copy.dstArray = resource.res.array.array;
  copy.extent = make_cudaExtent(4, height ? height : 1, depth ? depth : 1);
  copy.kind = cudaMemcpyHostToDevice;
  CHECK(cudaMemcpy3D(&copy));
  return resource;
}

template <Shape shape>
void read(const char *label, cudaResourceDesc resource, cudaTextureFilterMode filter = cudaFilterModePoint,
          cudaTextureAddressMode mode = cudaAddressModeClamp, bool normalised = false) {
  cudaTextureDesc description = {{mode, mode, mode}, filter};
  description.normalizedCoords = normalised;
  cudaTextureObject_t texture = 0;
  CHECK(cudaCreateTextureObject(&texture, &resource, &description, nullptr));
  sample<shape><<<1, 6>>>(texture, out);
  print_device(label, out, 6);
  CHECK(cudaDestroyTextureObject(texture));
}

void arrays() {
  cudaResourceDesc plane = array_of(4, 0, 0);
  read<Line>("1D, linear", array_of(0, 0, 0), cudaFilterModeLinear);
  read<Plane>("2D, nearest", plane);
  read<Plane>("2D, linear", plane, cudaFilterModeLinear);
  read<Plane>("2D, border", plane, cudaFilterModePoint, cudaAddressModeBorder);
  read<Plane>("2D, wrap", plane, cudaFilterModeLinear, cudaAddressModeWrap, true);
  read<Plane>("2D, mirror", plane, cudaFilterModeLinear, cudaAddressModeMirror, true);
  read<Volume>("3D, linear", array_of(4, 2, 0), cudaFilterModeLinear);
  read<Layers>("layers", array_of(4, 3, cudaArrayLayered));
  read<Cube>("cubemap", array_of(4, 6, cudaArrayCubemap), cudaFilterModePoint, cudaAddressModeClamp, true);
}

void linear_memory() {
  cudaResourceDesc linear = {cudaResourceTypeLinear}, pitched = {cudaResourceTypePitch2D};
  linear.res.linear = {device_copy(texels, 16), one_float, 64};
  read<Linear>("linear memory", linear);

  float *rows;
  size_t pitch;
  CHECK(cudaMallocPitch(&rows, &pitch, 16, 4));
  CHECK(cudaMemcpy2D(rows, pitch, texels + 16, 16, 16, 4, cudaMemcpyHostToDevice));
  pitched.res.pitch2D = {rows, one_float, 4, 4, pitch};
  read<Plane>("pitched memory", pitched, cudaFilterModeLinear);

  unsigned char bytes[8] = {1, 2, 3, 4, 0, 51, 128, 255};
  linear.res.linear = {device_copy(bytes, 8), cudaCreateChannelDesc<uchar4>(), 8};
  cudaTextureDesc description = {};
  description.readMode = cudaReadModeNormalizedFloat;
  cudaTextureObject_t texture = 0;
  CHECK(cudaCreateTextureObject(&texture, &linear, &description, nullptr));
  read_colour<<<1, 1>>>(texture, (float4 *)out);
  float colour[4] = {};
  CHECK(cudaMemcpy(colour, out, 16, cudaMemcpyDeviceToHost));
  printf("normalised bytes: %.4f %.4f %.4f %.4f\n", colour[0], colour[1], colour[2], colour[3]);
  CHECK(cudaGetTextureObjectResourceDesc(&pitched, texture));
  VALUE(pitched.resType), VALUE(pitched.res.linear.sizeInBytes);
  cudaResourceDesc floats = array_of(4, 0, 0);
  SHOW(cudaCreateTextureObject(&texture, &floats, &description, nullptr));
}

void surfaces() {
  cudaArray_t array;
  CHECK(cudaMallocArray(&array, &one_float, 4, 4, cudaArraySurfaceLoadStore));
  CHECK(cudaMemcpy2DToArray(array, 0, 0, texels, 16, 16, 4, cudaMemcpyHostToDevice));
  CHECK(cudaMemcpy2DArrayToArray(array, 8, 0, array_of(4, 0, 0).res.array.array, 4, 3, 8, 1));
  cudaResourceDesc resource = {cudaResourceTypeArray};
  resource.res.array.array = array;
  cudaSurfaceObject_t surface = 0;
  CHECK(cudaCreateSurfaceObject(&surface, &resource));
  negate_row<<<1, 6>>>(surface);
  float host[16] = {};
  CHECK(cudaMemcpy2DFromArray(host, 16, array, 0, 0, 16, 4, cudaMemcpyDeviceToHost));
  print_host("surface", host, 16);
  read<Plane>("the surface as a texture", resource);

  cudaChannelFormatDesc format = {};
  cudaExtent extent = {};
  unsigned flags = 0;
  CHECK(cudaArrayGetInfo(&format, &extent, &flags, array));
  VALUE(format.x), VALUE(format.y), VALUE(format.f), VALUE(extent.height), VALUE(extent.depth), VALUE(flags);
  SHOW(cudaMemcpy2DToArray(array, 4, 0, texels, 16, 16, 4, cudaMemcpyHostToDevice));
  SHOW(cudaDestroySurfaceObject(surface));
  SHOW(cudaFreeArray(array));
  SHOW(cudaMallocArray(&array, &one_float, 0, 4));
  SHOW(cudaMalloc3DArray(&array, &one_float, make_cudaExtent(4, 4, 5), cudaArrayCubemap));
}

int main() {
  for (int i = 0; i < 96; i++) texels[i] = i + 1;
  out = device_zeros<float>(6);
  arrays();
  linear_memory();
  surfaces();
}

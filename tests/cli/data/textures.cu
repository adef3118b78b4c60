// Each geometry of texture and of surface.
__global__ void textures(cudaTextureObject_t t, cudaSurfaceObject_t s, int i, float x, float4* out) {
  out[0].x = tex1Dfetch<int>(t, i) + tex1D<uchar4>(t, x).z + tex2D<float>(t, x, 2) + tex3D<short2>(t, x, 2, 3).y;
  out[0].y = tex1DLayered<float>(t, x, i) + tex2DLayered<float>(t, x, 2, i) + tex2DLod<float>(t, x, 2, 1);
  out[0].z = texCubemap<float>(t, x, 2, 3) + texCubemapLayered<float>(t, x, 2, 3, i);
  tex2D(out + 1, t, x, 3);
  surf2Dread(out + 2, s, i, 1);
  surf1Dwrite(surf1Dread<unsigned char>(s, i), s, 0, cudaBoundaryModeClamp);
  surf3Dwrite(surf3Dread<float2>(s, i, 1, 2, cudaBoundaryModeZero), s, 0, 1, 2);
  surf1DLayeredwrite(surf2DLayeredread<short>(s, i, 1, 2), s, 0, 1);
  surf2Dwrite(x, s, i, 1);
}

// The image is 4 by 2 pixels, whose bytes count from 0. Each thread has a pixel.
__global__ void pixels(cudaTextureObject_t image, int* out) {
  int x = threadIdx.x, y = threadIdx.y;
  uchar4 fetched = tex2D<uchar4>(image, x + 0.5f, y + 0.5f), read = surf2Dread<uchar4>(image, 4 * x, y);
  surf2Dwrite<unsigned char>(100 + x, image, 4 * x + 1, y);
  int outside = surf2Dread<int>(image, 400, y, cudaBoundaryModeZero);
  out[4 * y + x] = fetched.w * 1000000 + read.z * 1000 + surf2Dread<uchar2>(image, 4 * x, y).y + outside;
}

// nvcc -arch=sm_90 -ptx images.cu
#define KERNEL extern "C" __global__ void

// Each thread makes one fetch. A layer is in w.
#define FETCH(name, fetch)                                              \
    KERNEL name(cudaTextureObject_t t, const float4* at, float4* out) { \
        float4 c = at[threadIdx.x];                                     \
        out[threadIdx.x] = fetch;                                       \
    }

FETCH(plane, tex2D<float4>(t, c.x, c.y))
FETCH(plane_level, tex2DLod<float4>(t, c.x, c.y, c.z))
FETCH(plane_gradient, tex2DGrad<float4>(t, c.x, c.y, make_float2(c.z, 0), make_float2(0, c.z)))
FETCH(volume, tex3D<float4>(t, c.x, c.y, c.z))
FETCH(volume_level, tex3DLod<float4>(t, c.x, c.y, c.z, 0))
FETCH(lines, tex1DLayered<float4>(t, c.x, c.w))
FETCH(planes, tex2DLayered<float4>(t, c.x, c.y, c.w))
FETCH(cube, texCubemap<float4>(t, c.x, c.y, c.z))
FETCH(cubes, texCubemapLayered<float4>(t, c.x, c.y, c.z, c.w))
FETCH(gather_blue, tex2Dgather<float4>(t, c.x, c.y, 2))

KERNEL linear(cudaTextureObject_t t, const int* at, int* out) { out[threadIdx.x] = tex1Dfetch<unsigned char>(t, at[threadIdx.x]); }

KERNEL resident(cudaTextureObject_t t, const float4* at, float4* out) {
    bool is_resident = false;
    float value = tex2D<float>(t, at[threadIdx.x].x, at[threadIdx.x].y, &is_resident);
    out[threadIdx.x] = make_float4(value, is_resident, 0, 0);
}

// Each thread reads a word, and writes its own number plus 1000 there. x is in words, and a layer is in z.
#define SWAP(name, read, write, ...)                                    \
    KERNEL name(cudaSurfaceObject_t s, const int4* at, int* out) {      \
        int4 c = at[threadIdx.x];                                       \
        out[threadIdx.x] = read<int>(s, 4 * c.x, __VA_ARGS__);          \
        write(1000 + (int)threadIdx.x, s, 4 * c.x, __VA_ARGS__);        \
    }

SWAP(swap_line, surf1Dread, surf1Dwrite, cudaBoundaryModeTrap)
SWAP(swap_plane, surf2Dread, surf2Dwrite, c.y, cudaBoundaryModeTrap)
SWAP(swap_volume, surf3Dread, surf3Dwrite, c.y, c.z, cudaBoundaryModeTrap)
SWAP(swap_lines, surf1DLayeredread, surf1DLayeredwrite, c.z, cudaBoundaryModeTrap)
SWAP(swap_planes, surf2DLayeredread, surf2DLayeredwrite, c.y, c.z, cudaBoundaryModeTrap)
SWAP(swap_faces, surfCubemapread, surfCubemapwrite, c.y, c.z, cudaBoundaryModeTrap)
SWAP(swap_clamped, surf3Dread, surf3Dwrite, c.y, c.z, cudaBoundaryModeClamp)
SWAP(swap_or_zero, surf3Dread, surf3Dwrite, c.y, c.z, cudaBoundaryModeZero)

// Thread (x, y) reverses the channels of its texel.
template <class T> __device__ void reverse(cudaSurfaceObject_t s) {
    T v = surf2Dread<T>(s, threadIdx.x * sizeof(T), threadIdx.y);
    surf2Dwrite(T{v.w, v.z, v.y, v.x}, s, threadIdx.x * sizeof(T), threadIdx.y);
}
KERNEL reverse_bytes(cudaSurfaceObject_t s) { reverse<uchar4>(s); }
KERNEL reverse_shorts(cudaSurfaceObject_t s) { reverse<short4>(s); }
KERNEL reverse_floats(cudaSurfaceObject_t s) { reverse<float4>(s); }

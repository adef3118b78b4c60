// The heap, virtual calls and alloca. runtime.ptx and runtime_debug.ptx, which lacks its debug sections, come from
//   nvcc -arch=sm_90 -std=c++17 -ptx runtime.cu
//   nvcc -arch=sm_90 -std=c++17 -ptx -G runtime.cu
#define KERNEL extern "C" __global__ void
#define ID (blockIdx.x * blockDim.x + threadIdx.x)

KERNEL take(unsigned** blocks, unsigned words) {
    unsigned* block = blocks[ID] = (unsigned*)malloc(4 * words);
    for (unsigned i = 0; block && i < words; i++) block[i] = ID + i;
}

KERNEL give_back(unsigned** blocks, unsigned words, unsigned* sums) {
    unsigned sum = 0;
    for (unsigned i = 0; blocks[ID] && i < words; i++) sum += blocks[ID][i];
    sums[ID] = sum;
    free(blocks[ID]);
}

struct alignas(256) Page { char bytes[256]; };

KERNEL take_aligned(void** blocks) { blocks[ID] = ID % 2 ? (void*)new Page : __nv_aligned_device_malloc(24, 64); }

// Waits for room, so a small heap passes from thread to thread.
KERNEL borrow(unsigned* sums) {
    unsigned words = 1 + ID % 7, sum = 0;
    for (bool is_done = false; !is_done;) {
        if (unsigned* block = (unsigned*)malloc(4 * words)) {
            for (unsigned i = 0; i < words; i++) block[i] = ID + i;
            for (unsigned i = 0; i < words; i++) sum += block[(i + ID) % words];
            free(block);
            is_done = true;
        }
    }
    sums[ID] = sum;
}

__device__ unsigned destroyed;

struct Shape {
    __device__ virtual unsigned area() const = 0;
    __device__ virtual ~Shape() { atomicAdd(&destroyed, 1); }
};
struct Named {
    unsigned name = 7;
    __device__ virtual unsigned tag() const { return name; }
};
struct Square : Shape {
    unsigned side;
    __device__ Square(unsigned side) : side(side) {}
    __device__ unsigned area() const override { return side * side; }
};
// Shape is its second base, so calls go through thunks.
struct Strip : Named, Shape {
    unsigned length;
    __device__ Strip(unsigned length) : length(length) {}
    __device__ unsigned area() const override { return length * tag(); }
};
struct Pair : Shape {
    Shape** parts;
    __device__ Pair(Shape* a, Shape* b) : parts(new Shape*[2]{a, b}) {}
    __device__ unsigned area() const override { return parts[0]->area() + parts[1]->area(); }
    __device__ ~Pair() { delete parts[0]; delete parts[1]; delete[] parts; }
};

KERNEL make_shapes(Shape** shapes) {
    if (ID % 3 == 0) shapes[ID] = new Square(ID);
    else if (ID % 3 == 1) shapes[ID] = new Strip(ID);
    else shapes[ID] = new Pair(new Square(ID), new Pair(new Strip(ID), new Square(2)));
}

KERNEL measure_shapes(Shape** shapes, unsigned* areas) {
    areas[ID] = shapes[ID]->area();
    delete shapes[ID];
}

struct Early {
    __device__ Early(Early** self) { *self = this; (*(Early* volatile*)self)->call(); }
    __device__ virtual void call() = 0;
};
struct Late : Early {
    using Early::Early;
    __device__ void call() override {}
};

KERNEL call_too_early(Early** self) { new Late(self); }

struct Triple { double a; char b; long long c; };
__device__ Triple swapped(Triple t, int k) { return {(double)t.c, (char)(t.b + k), (long long)t.a}; }
__device__ Triple scaled(Triple t, int k) { return {t.a * k, t.b, t.c * k}; }
__device__ Triple (*transforms[2])(Triple, int) = {swapped, scaled};
__device__ void* (*allocator)(size_t) = malloc;
__device__ void (*deleter)(void*) = free;

KERNEL through_pointers(unsigned* out) {
    Triple* t = (Triple*)allocator(sizeof(Triple));
    *t = transforms[ID % 2]({(double)ID, 1, 100}, 3);
    out[ID] = t->a + 1000 * t->b + 10000 * t->c;
    deleter(t);
}

// The sum of the squares below n, and then that of every smaller n, while the array is still in use.
__device__ __noinline__ unsigned squares(unsigned n) {
    unsigned* values = (unsigned*)alloca(4 * n);
    for (unsigned i = 0; i < n; i++) values[i] = i * i;
    unsigned sum = n > 1 ? squares(n - 1) : 0;
    for (unsigned i = 0; i < n; i++) sum += values[i];
    return sum;
}

KERNEL on_the_stack(unsigned* out, unsigned most, unsigned rounds) {
    unsigned n = 1 + ID % most, sum = 0;
    unsigned char* own = (unsigned char*)alloca(n);
    for (unsigned i = 0; i < n; i++) own[i] = i;
    for (unsigned round = 0; round < rounds; round++) sum += squares(n + own[0]) + own[(n - 1 + round) % n];
    out[ID] = sum;
}

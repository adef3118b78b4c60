//! Every call of the runtime and the driver that is supported. The rest of `forwarder/exports.txt` is not.

use super::{Dim3, Extent, Library, PitchedPointer, Reply, calls};
use crate::cuda::api::End::{Array, Linear};
use crate::cuda::api::{DRIVER_VERSION, Kind, Memcpy, Memset, NodeKind, Relation, Tensor, Work};
use crate::cuda::error::CudaError::{InvalidDevice, PeerAccessNotEnabled, SymbolNotFound};
use crate::cuda::error::{require, valid};

/// Values of `cudaMemcpyKind`.
const TO_DEVICE: u32 = 1;
const TO_HOST: u32 = 2;
const WITHIN_DEVICE: u32 = 3;
const INFERRED: u32 = 4;

/// The device of a `cudaMemLocation`, or -1 for the host.
fn device_at(location: u64) -> i32 {
    if location as u32 == 1 { (location >> 32) as i32 } else { -1 }
}

calls! { p;
    // What compilers generate
    Nothing "__cudaRegisterFatBinary" (module) => p.register_module(module);
    Nothing "__cudaRegisterFatBinaryEnd __cudaRegisterHostVar __cudaRegisterUnifiedTable" (module) => Ok(());
    Nothing "__cudaUnregisterFatBinary" (module) => p.unload_module(module);
    Nothing "__cudaRegisterFunction" (module, host_function, unused, name) =>
        p.register_function(module, host_function, name);
    Nothing "__cudaRegisterVar" (module, shadow, unused, name) => p.register_variable(module, shadow, name);
    Nothing "__cudaRegisterManagedVar" (module, slot, unused, name, is_extern, bytes) =>
        p.register_managed_variable(module, slot, name, bytes);
    Driver "__cudaInitModule" (module) => Reply::Value(p.loaded_module(module).is_ok().into());
    Driver "__cudaGetKernel cudaGetKernel cudaGetFuncBySymbol cuKernelGetFunction" (pointer, function) =>
        p.give_same_function(pointer, function);

    // The forwarder's own
    Nothing "hostFunctionEnded" (stream) => p.end_host_function(stream);

    // Errors, versions and entry points
    Nothing "cudaGetLastError" () => Reply::Value(p.last_error(true));
    Nothing "cudaPeekAtLastError" () => Reply::Value(p.last_error(false));
    Nothing "cudaDriverGetVersion cuDriverGetVersion" (pointer) => p.give(pointer, DRIVER_VERSION);
    Nothing "cudaRuntimeGetVersion" (pointer) =>
        p.give(pointer, if p.call.library == Library::Runtime(12) { 12090 } else { DRIVER_VERSION });
    Nothing "cuGetProcAddress" (name, pointer, version: i32, flags) =>
        p.entry_point(name, pointer, version, flags, 0).and_then(|found| require(found, SymbolNotFound));
    Nothing "cuGetProcAddress_v2" (name, pointer, version: i32, flags, status) =>
        p.entry_point(name, pointer, version, flags, status).map(drop);
    Driver "cudaGetDriverEntryPointByVersion" (name, pointer, version: i32, flags, status) =>
        p.entry_point(name, pointer, version, flags, status).map(drop);
    Driver "cudaGetDriverEntryPoint@12" (name, pointer, flags, status) =>
        p.entry_point(name, pointer, 12000, flags, status).map(drop);
    Driver "cudaGetDriverEntryPoint@13" (name, pointer, flags, status) =>
        p.entry_point(name, pointer, 13000, flags, status).map(drop);
    Nothing "cuGetExportTable" (caller) => p.shared.refuse_private_table(p.file_of(caller));
    Context "cudaProfilerStart cudaProfilerStop cuProfilerStart cuProfilerStop cudaCtxResetPersistingL2Cache
        cuCtxResetPersistingL2Cache" () =>
        Ok(());

    // The device
    Driver "cuInit" (flags: u32) => valid(flags == 0);
    Driver "cudaGetDeviceCount cuDeviceGetCount" (pointer) => p.give(pointer, 1);
    Driver "cudaGetDevice cudaChooseDevice cudaDeviceGetByPCIBusId cuDeviceGetByPCIBusId cuCtxGetDevice_v2" (pointer) =>
        p.give(pointer, 0);
    Context "cuCtxGetDevice" (pointer) => p.give(pointer, 0);
    Driver "cuDeviceGet" (pointer, device: i32) => p.check_device(device).and_then(|()| p.give(pointer, 0));
    Driver "cudaSetDevice" (device: i32) => p.set_device(device);
    Driver "cudaInitDevice cudaDeviceGraphMemTrim cuDeviceGraphMemTrim" (device: i32) => p.check_device(device);
    Driver "cudaSetValidDevices" (list, count: u32) =>
        p.read_array::<i32>(list, count.into()).and_then(|all| all.into_iter().try_for_each(|it| p.check_device(it)));
    Driver "cudaGetDeviceProperties@13 cudaGetDeviceProperties_v2" (pointer, device: i32) =>
        p.give_properties(pointer, device);
    Driver "cudaDeviceGetAttribute cuDeviceGetAttribute" (pointer, attribute: i32, device: i32) =>
        p.give_attribute(pointer, attribute, device);
    Driver "cuDeviceGetName" (pointer, room: i32, device: i32) =>
        p.check_device(device).and_then(|()| p.give_text(pointer, room, &p.device_name()));
    Driver "cudaDeviceGetPCIBusId cuDeviceGetPCIBusId" (pointer, room: i32, device: i32) =>
        p.check_device(device).and_then(|()| p.give_text(pointer, room, "0000:00:00.0"));
    Driver "cuDeviceGetUuid cuDeviceGetUuid_v2" (pointer, device: i32) => p.give_uuid(pointer, device);
    Driver "cuDeviceTotalMem_v2" (pointer, device: i32) =>
        p.check_device(device).and_then(|()| p.give(pointer, p.chip.dram_bytes));
    Driver "cuDeviceComputeCapability" (major, minor, device: i32) =>
        p.give_attribute(major, 75, device).and_then(|()| p.give_attribute(minor, 76, device));
    Driver "cudaDeviceGetTexture1DLinearMaxWidth" (pointer) =>
        p.attribute(69).and_then(|texels| p.give(pointer, texels));
    Driver "cudaDeviceCanAccessPeer cuDeviceCanAccessPeer" (pointer, device: i32, peer: i32) =>
        p.check_device(device | peer).and_then(|()| p.give(pointer, 0));
    Context "cudaDeviceEnablePeerAccess cudaDeviceGetP2PAttribute" () => Err(InvalidDevice);
    Context "cudaDeviceDisablePeerAccess" (peer: i32) => p.check_device(peer).and(Err(PeerAccessNotEnabled));
    Driver "cudaSetDeviceFlags" (flags: u32) => p.set_device_flags(flags);
    Driver "cudaGetDeviceFlags" (pointer) => p.give(pointer, p.device_flags());
    Context "cudaDeviceSynchronize cudaThreadSynchronize cuCtxSynchronize cuCtxSynchronize_v2" () =>
        p.synchronise_device();
    Driver "cudaDeviceReset cudaThreadExit" () => p.reset_primary_context();
    Context "cudaDeviceGetLimit cudaThreadGetLimit cuCtxGetLimit" (pointer, limit: u32) =>
        p.limit(limit).and_then(|value| p.give(pointer, value));
    Context "cudaDeviceSetLimit cudaThreadSetLimit cuCtxSetLimit" (limit: u32, value) => p.set_limit(limit, value);
    Context "cudaDeviceGetCacheConfig cudaThreadGetCacheConfig cuCtxGetCacheConfig" (pointer) =>
        p.give(pointer, p.cache_config());
    Context "cudaDeviceSetCacheConfig cudaThreadSetCacheConfig cuCtxSetCacheConfig" (config: u32) =>
        p.set_cache_config(config);
    Context "cudaDeviceGetSharedMemConfig cuCtxGetSharedMemConfig" (pointer) => p.give(pointer, 1);
    Context "cudaDeviceSetSharedMemConfig cuCtxSetSharedMemConfig" (config: u32) => valid(config <= 2);
    Context "cudaDeviceGetStreamPriorityRange cuCtxGetStreamPriorityRange" (least, greatest) =>
        p.priority_range(least, greatest);

    // Contexts
    Driver "cuCtxCreate cuCtxCreate_v2" (pointer, flags: u32, device: i32) => p.create_context(pointer, flags, device);
    Driver "cuCtxCreate_v3" (pointer, affinities, count, flags: u32, device: i32) =>
        p.create_context(pointer, flags, device);
    Driver "cuCtxCreate_v4" (pointer, parameters, flags: u32, device: i32) => p.create_context(pointer, flags, device);
    Driver "cuCtxDestroy cuCtxDestroy_v2 cuCtxDetach" (context) => p.destroy_context(context);
    Driver "cuCtxGetCurrent" (pointer) => p.give_context(pointer);
    Driver "cuCtxSetCurrent" (context) => p.set_context(context);
    Driver "cuCtxPushCurrent cuCtxPushCurrent_v2" (context) => p.push_context(context);
    Driver "cuCtxPopCurrent cuCtxPopCurrent_v2" (pointer) => p.pop_context(pointer);
    Context "cuCtxGetFlags" (pointer) => p.context_flags(pointer);
    Driver "cuCtxGetApiVersion" (context, pointer) => p.give(pointer, 3020);
    Driver "cuCtxGetId" (context, pointer) =>
        if context == 0 { p.give_context(pointer) } else { p.give(pointer, context) };
    Driver "cuDevicePrimaryCtxRetain" (pointer, device: i32) => p.retain_primary_context(pointer, device);
    Driver "cuDevicePrimaryCtxRelease cuDevicePrimaryCtxRelease_v2" (device: i32) => p.release_primary_context(device);
    Driver "cuDevicePrimaryCtxReset cuDevicePrimaryCtxReset_v2" (device: i32) =>
        p.check_device(device).and_then(|()| p.reset_primary_context());
    Driver "cuDevicePrimaryCtxSetFlags cuDevicePrimaryCtxSetFlags_v2" (device: i32, flags: u32) =>
        p.check_device(device).and_then(|()| p.set_device_flags(flags));
    Driver "cuDevicePrimaryCtxGetState" (device: i32, flags, active) => p.primary_context_state(device, flags, active);

    // Memory
    Context "cudaMalloc cuMemAlloc_v2" (pointer, bytes) => p.allocate(pointer, bytes);
    Context "cudaMallocPitch cuMemAllocPitch_v2" (pointer, pitch, width, height) =>
        p.allocate_pitched(pointer, pitch, width, height);
    Context "cudaMalloc3D" (pointer, extent: Extent) => p.allocate_3d(pointer, extent);
    Context "cudaFree cuMemFree_v2" (address) => p.free(address);
    Context "cudaMemGetInfo cuMemGetInfo_v2" (free, total) => p.memory_info(free, total);
    Context "cuMemGetAddressRange_v2" (start, bytes, address) => p.address_range(start, bytes, address);
    Context "cudaPointerGetAttributes" (pointer, address) => p.pointer_attributes(pointer, address);
    Driver "cuPointerGetAttribute" (pointer, attribute: u32, address) =>
        p.pointer_attribute(pointer, attribute, address);
    Driver "cuPointerGetAttributes" (count: u32, attributes, pointers, address) =>
        p.several_pointer_attributes(count, attributes, pointers, address);
    Context "cudaMallocManaged cuMemAllocManaged" (pointer, bytes, flags: u32) =>
        p.allocate_shared(pointer, bytes, Kind::Managed, flags);
    Context "cudaMallocHost cuMemAllocHost_v2" (pointer, bytes) => p.allocate_shared(pointer, bytes, Kind::Pinned, 0);
    Context "cudaHostAlloc cuMemHostAlloc" (pointer, bytes, flags: u32) =>
        p.allocate_shared(pointer, bytes, Kind::Pinned, flags);
    Context "cudaFreeHost cuMemFreeHost" (address) => p.free_host(address);
    Context "cudaHostRegister cuMemHostRegister_v2" (address, bytes, flags: u32) =>
        p.register_host(address, bytes, flags);
    Context "cudaHostUnregister cuMemHostUnregister" (address) => p.unregister_host(address);
    Context "cudaHostGetDevicePointer cuMemHostGetDevicePointer_v2" (pointer, address, flags: u32) =>
        p.device_pointer_of(pointer, address, flags);
    Context "cudaHostGetFlags cuMemHostGetFlags" (pointer, address) => p.host_flags(pointer, address);
    Context "cudaMemPrefetchAsync@12 cuMemPrefetchAsync" (address, bytes, device: i32) =>
        p.prefetch(address, bytes, device);
    Context "cudaMemPrefetchAsync@13 cudaMemPrefetchAsync_v2 cuMemPrefetchAsync_v2" (address, bytes, location) =>
        p.prefetch(address, bytes, device_at(location));
    Context "cudaMemAdvise@12 cuMemAdvise" (address, bytes, advice: u32, device: i32) =>
        p.advise(address, bytes, advice, device);
    Context "cudaMemAdvise@13 cudaMemAdvise_v2 cuMemAdvise_v2" (address, bytes, advice: u32, location) =>
        p.advise(address, bytes, advice, device_at(location));
    Context "cudaMemRangeGetAttribute cuMemRangeGetAttribute" (pointer, room, attribute: u32, address, bytes) =>
        p.range_attribute(pointer, room, attribute, address, bytes);
    Context "cudaStreamAttachMemAsync cuStreamAttachMemAsync" (stream, address, bytes) =>
        p.stream(stream).and_then(|_| p.check_managed(address, bytes));

    // Stream-ordered allocation
    Context "cudaMallocAsync cuMemAllocAsync" (pointer, bytes, stream) =>
        p.allocate_in_stream(pointer, bytes, None, stream);
    Context "cudaMallocFromPoolAsync cuMemAllocFromPoolAsync" (pointer, bytes, pool, stream) =>
        p.allocate_in_stream(pointer, bytes, Some(pool), stream);
    Context "cudaFreeAsync cuMemFreeAsync" (address, stream) => p.free_in_stream(address, stream);
    Driver "cudaDeviceGetDefaultMemPool cuDeviceGetDefaultMemPool" (pointer, device: i32) =>
        p.device_pool(pointer, device, true);
    Driver "cudaDeviceGetMemPool cuDeviceGetMemPool" (pointer, device: i32) => p.device_pool(pointer, device, false);
    Driver "cudaDeviceSetMemPool cuDeviceSetMemPool" (device: i32, pool) => p.set_device_pool(device, pool);
    Driver "cudaMemPoolCreate cuMemPoolCreate" (pointer, properties) => p.create_pool(pointer, properties);
    Driver "cudaMemPoolDestroy cuMemPoolDestroy" (pool) => p.destroy_pool(pool);
    Driver "cudaMemPoolTrimTo cuMemPoolTrimTo cudaMemPoolSetAccess cuMemPoolSetAccess" (pool) => p.check_pool(pool);
    Driver "cudaMemPoolGetAttribute cuMemPoolGetAttribute" (pool, attribute: u32, pointer) =>
        p.pool_attribute(pool, attribute, pointer);
    Driver "cudaMemPoolSetAttribute cuMemPoolSetAttribute" (pool, attribute: u32, pointer) =>
        p.set_pool_attribute(pool, attribute, pointer);
    Driver "cudaDeviceGetGraphMemAttribute cuDeviceGetGraphMemAttribute" (device: i32, attribute, pointer) =>
        p.graph_memory(device, pointer);

    // Copies
    Context "cudaMemcpy" (to, from, bytes, kind: u32) => p.copy_linear(to, from, bytes, kind, None);
    Context "cudaMemcpyAsync" (to, from, bytes, kind: u32, stream) =>
        p.copy_linear(to, from, bytes, kind, Some(stream));
    Context "cuMemcpy" (to, from, bytes) => p.copy_linear(to, from, bytes, INFERRED, None);
    Context "cuMemcpyAsync" (to, from, bytes, stream) => p.copy_linear(to, from, bytes, INFERRED, Some(stream));
    Context "cuMemcpyHtoD_v2" (to, from, bytes) => p.copy_linear(to, from, bytes, TO_DEVICE, None);
    Context "cuMemcpyHtoDAsync_v2" (to, from, bytes, stream) => p.copy_linear(to, from, bytes, TO_DEVICE, Some(stream));
    Context "cuMemcpyDtoH_v2" (to, from, bytes) => p.copy_linear(to, from, bytes, TO_HOST, None);
    Context "cuMemcpyDtoHAsync_v2" (to, from, bytes, stream) => p.copy_linear(to, from, bytes, TO_HOST, Some(stream));
    Context "cuMemcpyDtoD_v2" (to, from, bytes) => p.copy_linear(to, from, bytes, WITHIN_DEVICE, None);
    Context "cuMemcpyDtoDAsync_v2" (to, from, bytes, stream) =>
        p.copy_linear(to, from, bytes, WITHIN_DEVICE, Some(stream));
    Context "cudaMemcpyPeer" (to, device: i32, from, peer: i32, bytes) =>
        p.check_device(device | peer).and_then(|()| p.copy_linear(to, from, bytes, WITHIN_DEVICE, None));
    Context "cudaMemcpyPeerAsync" (to, device: i32, from, peer: i32, bytes, stream) =>
        p.check_device(device | peer).and_then(|()| p.copy_linear(to, from, bytes, WITHIN_DEVICE, Some(stream)));
    Context "cudaMemcpyBatchAsync@13 cuMemcpyBatchAsync_v2" (targets, sources, sizes, count, hints, places, hint_count, stream) =>
        p.copy_batch([targets, sources, sizes], count, stream);
    Context "cudaMemcpyBatchAsync@12 cuMemcpyBatchAsync" (targets, sources, sizes, count, hints, places, hint_count, failed, stream) =>
        p.copy_batch([targets, sources, sizes], count, stream);
    Context "cudaMemcpyToSymbol" (symbol, from, bytes, offset, kind: u32) =>
        p.symbol_copy(symbol, offset, from, bytes, kind, true).and_then(|copy| p.copy(copy, None));
    Context "cudaMemcpyToSymbolAsync" (symbol, from, bytes, offset, kind: u32, stream) =>
        p.symbol_copy(symbol, offset, from, bytes, kind, true).and_then(|copy| p.copy(copy, Some(stream)));
    Context "cudaMemcpyFromSymbol" (to, symbol, bytes, offset, kind: u32) =>
        p.symbol_copy(symbol, offset, to, bytes, kind, false).and_then(|copy| p.copy(copy, None));
    Context "cudaMemcpyFromSymbolAsync" (to, symbol, bytes, offset, kind: u32, stream) =>
        p.symbol_copy(symbol, offset, to, bytes, kind, false).and_then(|copy| p.copy(copy, Some(stream)));
    Context "cudaMemcpy2D" (to, to_pitch, from, from_pitch, width, height, kind: u32) =>
        p.copy_2d(Linear(to, to_pitch), Linear(from, from_pitch), Extent::rows(width, height), kind, None);
    Context "cudaMemcpy2DAsync" (to, to_pitch, from, from_pitch, width, height, kind: u32, stream) =>
        p.copy_2d(Linear(to, to_pitch), Linear(from, from_pitch), Extent::rows(width, height), kind, Some(stream));
    Context "cudaMemcpy2DToArray" (to, x, y, from, pitch, width, height, kind: u32) =>
        p.copy_2d(Array(to, x, y), Linear(from, pitch), Extent::rows(width, height), kind, None);
    Context "cudaMemcpy2DToArrayAsync" (to, x, y, from, pitch, width, height, kind: u32, stream) =>
        p.copy_2d(Array(to, x, y), Linear(from, pitch), Extent::rows(width, height), kind, Some(stream));
    Context "cudaMemcpy2DFromArray" (to, pitch, from, x, y, width, height, kind: u32) =>
        p.copy_2d(Linear(to, pitch), Array(from, x, y), Extent::rows(width, height), kind, None);
    Context "cudaMemcpy2DFromArrayAsync" (to, pitch, from, x, y, width, height, kind: u32, stream) =>
        p.copy_2d(Linear(to, pitch), Array(from, x, y), Extent::rows(width, height), kind, Some(stream));
    Context "cudaMemcpy2DArrayToArray" (to, to_x, to_y, from, x, y, width, height, kind: u32) =>
        p.copy_2d(Array(to, to_x, to_y), Array(from, x, y), Extent::rows(width, height), kind, None);
    Context "cudaMemcpyToArray" (to, x, y, from, bytes, kind: u32) =>
        p.copy_run(Array(to, x, y), Linear(from, 0), bytes, kind, None);
    Context "cudaMemcpyToArrayAsync" (to, x, y, from, bytes, kind: u32, stream) =>
        p.copy_run(Array(to, x, y), Linear(from, 0), bytes, kind, Some(stream));
    Context "cudaMemcpyFromArray" (to, from, x, y, bytes, kind: u32) =>
        p.copy_run(Linear(to, 0), Array(from, x, y), bytes, kind, None);
    Context "cudaMemcpyFromArrayAsync" (to, from, x, y, bytes, kind: u32, stream) =>
        p.copy_run(Linear(to, 0), Array(from, x, y), bytes, kind, Some(stream));
    Context "cudaMemcpyArrayToArray" (to, to_x, to_y, from, x, y, bytes, kind: u32) =>
        p.copy_run(Array(to, to_x, to_y), Array(from, x, y), bytes, kind, None);
    Context "cuMemcpyHtoA_v2 cuMemcpyDtoA_v2" (to, x, from, bytes) =>
        p.copy_run(Array(to, x, 0), Linear(from, 0), bytes, INFERRED, None);
    Context "cuMemcpyAtoH_v2 cuMemcpyAtoD_v2" (to, from, x, bytes) =>
        p.copy_run(Linear(to, 0), Array(from, x, 0), bytes, INFERRED, None);
    Context "cudaMemcpy3D" (copy) => p.read_runtime_copy(copy).and_then(|copy| p.copy(copy, None));
    Context "cudaMemcpy3DAsync" (copy, stream) => p.read_runtime_copy(copy).and_then(|copy| p.copy(copy, Some(stream)));
    Context "cuMemcpy2D_v2 cuMemcpy2DUnaligned_v2" (copy) =>
        p.read_driver_copy(copy, false).and_then(|copy| p.copy(copy, None));
    Context "cuMemcpy2DAsync_v2" (copy, stream) =>
        p.read_driver_copy(copy, false).and_then(|copy| p.copy(copy, Some(stream)));
    Context "cuMemcpy3D_v2 cuMemcpy3DPeer" (copy) => p.read_driver_copy(copy, true).and_then(|copy| p.copy(copy, None));
    Context "cuMemcpy3DAsync_v2 cuMemcpy3DPeerAsync" (copy, stream) =>
        p.read_driver_copy(copy, true).and_then(|copy| p.copy(copy, Some(stream)));

    // Sets
    Context "cudaMemset cuMemsetD8_v2" (to, value: u32, count) => p.set(Memset::linear(to, value, 1, count), 0);
    Context "cuMemsetD16_v2" (to, value: u32, count) => p.set(Memset::linear(to, value, 2, count), 0);
    Context "cuMemsetD32_v2" (to, value: u32, count) => p.set(Memset::linear(to, value, 4, count), 0);
    Context "cudaMemsetAsync cuMemsetD8Async" (to, value: u32, count, stream) =>
        p.set(Memset::linear(to, value, 1, count), stream);
    Context "cuMemsetD16Async" (to, value: u32, count, stream) => p.set(Memset::linear(to, value, 2, count), stream);
    Context "cuMemsetD32Async" (to, value: u32, count, stream) => p.set(Memset::linear(to, value, 4, count), stream);
    Context "cudaMemset2D cuMemsetD2D8_v2" (to, pitch, value: u32, width, height) =>
        p.set(Memset::rows(to, pitch, value, 1, width, height), 0);
    Context "cuMemsetD2D16_v2" (to, pitch, value: u32, width, height) =>
        p.set(Memset::rows(to, pitch, value, 2, width, height), 0);
    Context "cuMemsetD2D32_v2" (to, pitch, value: u32, width, height) =>
        p.set(Memset::rows(to, pitch, value, 4, width, height), 0);
    Context "cudaMemset2DAsync cuMemsetD2D8Async" (to, pitch, value: u32, width, height, stream) =>
        p.set(Memset::rows(to, pitch, value, 1, width, height), stream);
    Context "cuMemsetD2D16Async" (to, pitch, value: u32, width, height, stream) =>
        p.set(Memset::rows(to, pitch, value, 2, width, height), stream);
    Context "cuMemsetD2D32Async" (to, pitch, value: u32, width, height, stream) =>
        p.set(Memset::rows(to, pitch, value, 4, width, height), stream);
    Context "cudaMemset3D" (to: PitchedPointer, value: u32, extent: Extent) =>
        p.set(Memset::volume(to, value, extent), 0);
    Context "cudaMemset3DAsync" (to: PitchedPointer, value: u32, extent: Extent, stream) =>
        p.set(Memset::volume(to, value, extent), stream);

    // Arrays, textures and surfaces
    Context "cudaMallocArray" (pointer, format, width, height, flags: u32) =>
        p.allocate_runtime_array(pointer, format, Extent { width, height, depth: 0 }, flags);
    Context "cudaMalloc3DArray" (pointer, format, extent: Extent, flags: u32) =>
        p.allocate_runtime_array(pointer, format, extent, flags);
    Context "cuArrayCreate_v2" (pointer, descriptor) => p.allocate_driver_array(pointer, descriptor, false);
    Context "cuArray3DCreate_v2" (pointer, descriptor) => p.allocate_driver_array(pointer, descriptor, true);
    Context "cudaFreeArray cuArrayDestroy" (array) => p.free_array(array);
    Context "cudaArrayGetInfo" (format, extent, flags, array) => p.give_array_info([format, extent, flags], array);
    Context "cudaGetChannelDesc" (format, array) => p.give_array_info([format, 0, 0], array);
    Context "cuArrayGetDescriptor_v2" (pointer, array) => p.give_array_descriptor(pointer, array, false);
    Context "cuArray3DGetDescriptor_v2" (pointer, array) => p.give_array_descriptor(pointer, array, true);
    Context "cudaCreateTextureObject cuTexObjectCreate" (pointer, resource, sampling, view) =>
        p.create_texture(pointer, resource, sampling, view);
    Context "cudaCreateSurfaceObject cuSurfObjectCreate" (pointer, resource) => p.create_surface(pointer, resource);
    Context "cudaDestroyTextureObject cuTexObjectDestroy cudaDestroySurfaceObject cuSurfObjectDestroy" (object) =>
        p.destroy_view(object);
    Context "cudaGetTextureObjectResourceDesc cuTexObjectGetResourceDesc cudaGetSurfaceObjectResourceDesc
        cuSurfObjectGetResourceDesc" (pointer, object) =>
        p.give_view(pointer, object, true);
    Context "cudaGetTextureObjectTextureDesc cuTexObjectGetTextureDesc" (pointer, object) =>
        p.give_view(pointer, object, false);

    // Modules and variables
    Context "cuModuleLoad" (pointer, path) => p.load_module_from_file(pointer, path, true).map(drop);
    Context "cuModuleLoadData cuModuleLoadFatBinary" (pointer, image) =>
        p.load_module_from_memory(pointer, image, true).map(drop);
    Context "cuModuleLoadDataEx" (pointer, image, count: u32, options, values) =>
        p.load_module_from_memory(pointer, image, true)
            .and_then(|module| p.apply_jit_options(module, count, options, values));
    Driver "cuLibraryLoadFromFile cudaLibraryLoadFromFile" (pointer, path, options, values, count: u32) =>
        p.load_module_from_file(pointer, path, false)
            .and_then(|module| p.apply_jit_options(module, count, options, values));
    Driver "cuLibraryLoadData cudaLibraryLoadData" (pointer, image, options, values, count: u32) =>
        p.load_module_from_memory(pointer, image, false)
            .and_then(|module| p.apply_jit_options(module, count, options, values));
    Driver "cuModuleUnload cuLibraryUnload cudaLibraryUnload" (module) => p.unload_module(module);
    Context "cuLibraryGetModule" (pointer, module) => p.loaded_module(module).and_then(|_| p.give(pointer, module));
    Driver "cuModuleGetLoadingMode" (pointer) => p.give(pointer, 2);
    Driver "cuModuleGetFunction cuLibraryGetKernel cudaLibraryGetKernel" (pointer, module, name) =>
        p.give_function(pointer, module, name);
    Driver "cuModuleGetFunctionCount cuLibraryGetKernelCount cudaLibraryGetKernelCount" (pointer, module) =>
        p.list_functions(0, 0, pointer, module);
    Driver "cuModuleEnumerateFunctions cuLibraryEnumerateKernels cudaLibraryEnumerateKernels" (list, room: u32, module) =>
        p.list_functions(list, room, 0, module);
    Context "cuModuleGetGlobal_v2 cuLibraryGetGlobal cudaLibraryGetGlobal" (address, bytes, module, name) =>
        p.give_global(address, bytes, module, name);
    Context "cudaGetSymbolAddress" (pointer, symbol) =>
        p.symbol(symbol).and_then(|found| p.give(pointer, found.address()));
    Context "cudaGetSymbolSize" (pointer, symbol) => p.symbol(symbol).and_then(|found| p.give(pointer, found.bytes()));
    Context "cuLinkCreate cuLinkCreate_v2" (count, options, values, pointer) => p.create_link(pointer);
    Context "cuLinkAddData cuLinkAddData_v2" (link, kind: u32, address, bytes) =>
        p.link_data(link, kind, address, bytes);
    Context "cuLinkAddFile cuLinkAddFile_v2" (link, kind: u32, path) => p.link_file(link, kind, path);
    Context "cuLinkComplete" (link, pointer, bytes) => p.complete_link(link, pointer, bytes);
    Driver "cuLinkDestroy" (link) => p.destroy_link(link);

    // Functions and occupancy
    Context "cudaFuncGetAttributes" (pointer, function) => p.give_function_attributes(pointer, function);
    Driver "cuFuncGetAttribute cuKernelGetAttribute" (pointer, attribute: u32, function) =>
        p.function_attribute(function, attribute).and_then(|value| p.give(pointer, value));
    Context "cudaFuncSetAttribute cuFuncSetAttribute cudaKernelSetAttributeForDevice" (function, attribute: u32, value: i32) =>
        p.set_function_attribute(function, attribute, value);
    Driver "cuKernelSetAttribute" (attribute: u32, value: i32, function) =>
        p.set_function_attribute(function, attribute, value);
    Driver "cudaFuncSetCacheConfig cuFuncSetCacheConfig cuKernelSetCacheConfig" (function, config: u32) =>
        p.set_function_cache_config(function, config);
    // The shape that the last two set is only for the launch calls of CUDA 3, which are not supported.
    Context "cudaFuncSetSharedMemConfig cuFuncSetSharedMemConfig cuFuncLoad cuFuncSetBlockShape
        cuFuncSetSharedSize" (function) =>
        p.function(function).map(drop);
    Driver "cudaFuncGetName cuFuncGetName cuKernelGetName" (pointer, function) =>
        p.give_function_name(pointer, function);
    Driver "cuFuncGetModule cuKernelGetLibrary" (pointer, function) =>
        p.function(function).map(|found| found.module).and_then(|module| p.give(pointer, module));
    Driver "cudaFuncGetParamInfo cuFuncGetParamInfo cuKernelGetParamInfo" (function, index, offset, bytes) =>
        p.parameter_info(function, index, offset, bytes);
    Context "cudaOccupancyMaxActiveBlocksPerMultiprocessor
        cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags
        cuOccupancyMaxActiveBlocksPerMultiprocessor
        cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags" (pointer, function, threads: i32, shared) =>
        p.blocks_per_sm(function, threads, shared).and_then(|blocks| p.give(pointer, blocks));
    Context "cudaOccupancyAvailableDynamicSMemPerBlock
        cuOccupancyAvailableDynamicSMemPerBlock" (pointer, function, blocks: i32, threads: i32) =>
        p.available_shared_bytes(pointer, function, blocks, threads);
    Context "cuOccupancyMaxPotentialBlockSize
        cuOccupancyMaxPotentialBlockSizeWithFlags" (grid, block, function, sizer, shared, limit: i32) =>
        p.best_block_size([grid, block], function, sizer, shared, limit);
    Context "cudaOccupancyMaxActiveClusters cuOccupancyMaxActiveClusters" (pointer, function, config) =>
        p.give_active_clusters(pointer, function, config);
    Context "cudaOccupancyMaxPotentialClusterSize cuOccupancyMaxPotentialClusterSize" (pointer, function, config) =>
        p.give_largest_cluster(pointer, function, config);

    // Tensor maps
    Driver "cuTensorMapEncodeTiled" (map, element: u32, rank: u32, address, dims, strides, sizes, element_strides, interleave: u32, swizzle: u32, l2: u32, fill: u32) =>
        p.encode_tiled(map, Tensor { element, rank, address, dims, strides, element_strides, modes: [interleave, swizzle, l2, fill] }, sizes);
    Driver "cuTensorMapEncodeIm2col" (map, element: u32, rank: u32, address, dims, strides, lower, upper, channels: u32, pixels: u32, element_strides, interleave: u32, swizzle: u32, l2: u32, fill: u32) =>
        p.encode_im2col(map, Tensor { element, rank, address, dims, strides, element_strides, modes: [interleave, swizzle, l2, fill] }, [lower, upper], [channels, pixels]);
    Driver "cuTensorMapReplaceAddress" (map, address) => p.replace_tensor_address(map, address);

    // Launches
    Context "cudaLaunchKernel __cudaLaunchKernel" (function, grid: Dim3, block: Dim3, parameters, shared, stream) =>
        p.launch(p.launch_request(function, grid, block, shared), parameters, 0, stream);
    Context "cudaLaunchCooperativeKernel" (function, grid: Dim3, block: Dim3, parameters, shared, stream) =>
        p.launch(p.launch_request(function, grid, block, shared).cooperative(), parameters, 0, stream);
    Context "cuLaunchKernel" (function, gx: u32, gy: u32, gz: u32, bx: u32, by: u32, bz: u32, shared: u32, stream, parameters, extra) =>
        p.launch(p.launch_request(function, Dim3([gx, gy, gz]), Dim3([bx, by, bz]), shared.into()), parameters, extra, stream);
    Context "cuLaunchCooperativeKernel" (function, gx: u32, gy: u32, gz: u32, bx: u32, by: u32, bz: u32, shared: u32, stream, parameters) =>
        p.launch(p.launch_request(function, Dim3([gx, gy, gz]), Dim3([bx, by, bz]), shared.into()).cooperative(), parameters, 0, stream);
    Context "cudaLaunchKernelExC" (config, function, parameters) =>
        p.launch_with_config(config, function, parameters, 0);
    Context "cuLaunchKernelEx" (config, function, parameters, extra) =>
        p.launch_with_config(config, function, parameters, extra);
    Context "cudaLaunchHostFunc cuLaunchHostFunc" (stream, function, data) =>
        p.add_host_function(stream, function, data);
    Context "cudaStreamAddCallback cuStreamAddCallback" (stream, function, data, flags: u32) =>
        p.add_callback(stream, function, data, flags);

    // Streams
    Context "cudaStreamCreate" (pointer) => p.create_stream(pointer, 0, 0);
    Context "cudaStreamCreateWithFlags cuStreamCreate" (pointer, flags: u32) => p.create_stream(pointer, flags, 0);
    Context "cudaStreamCreateWithPriority cuStreamCreateWithPriority" (pointer, flags: u32, priority: i32) =>
        p.create_stream(pointer, flags, priority);
    Context "cudaStreamDestroy cuStreamDestroy cuStreamDestroy_v2" (stream) => p.destroy_stream(stream);
    Context "cudaStreamSynchronize cuStreamSynchronize" (stream) => p.synchronise_stream(stream);
    Context "cudaStreamQuery cuStreamQuery" (stream) => Reply::Query(p.synchronise_stream(stream));
    Context "cudaStreamWaitEvent cuStreamWaitEvent" (stream, event, flags: u32) =>
        p.wait_for_event(stream, event, flags);
    Context "cudaStreamGetFlags cuStreamGetFlags" (stream, pointer) =>
        p.give_of_stream(stream, pointer, |stream| stream.flags);
    Context "cudaStreamGetPriority cuStreamGetPriority" (stream, pointer) =>
        p.give_of_stream(stream, pointer, |stream| stream.priority);
    Context "cudaStreamGetId cuStreamGetId" (stream, pointer) =>
        p.give_of_stream(stream, pointer, |stream| stream.number + 1);
    Context "cudaStreamGetDevice cuStreamGetDevice" (stream, pointer) => p.give_of_stream(stream, pointer, |_| 0);
    Context "cuStreamGetCtx" (stream, pointer) => p.stream(stream).and_then(|_| p.give_context(pointer));
    Context "cuStreamGetCtx_v2" (stream, pointer, green) =>
        p.stream(stream).and_then(|_| p.give_context(pointer)).and_then(|()| p.offer(green, 0_u64));
    Context "cudaStreamSetAttribute cuStreamSetAttribute" (stream, attribute: u32, pointer) =>
        p.set_stream_attribute(stream, attribute, pointer);
    Context "cudaStreamGetAttribute cuStreamGetAttribute" (stream, attribute: u32, pointer) =>
        p.stream_attribute(stream, attribute, pointer);

    // Events
    Context "cudaEventCreate" (pointer) => p.create_event(pointer, 0);
    Context "cudaEventCreateWithFlags cuEventCreate" (pointer, flags: u32) => p.create_event(pointer, flags);
    Context "cudaEventDestroy cuEventDestroy cuEventDestroy_v2" (event) => p.destroy_event(event);
    Context "cudaEventRecord cuEventRecord" (event, stream) => p.record_event(event, stream, 0);
    Context "cudaEventRecordWithFlags cuEventRecordWithFlags" (event, stream, flags: u32) =>
        p.record_event(event, stream, flags);
    Context "cudaEventSynchronize cuEventSynchronize" (event) => p.synchronise_event(event);
    Context "cudaEventQuery cuEventQuery" (event) => Reply::Query(p.synchronise_event(event));
    Context "cudaEventElapsedTime cudaEventElapsedTime_v2 cuEventElapsedTime cuEventElapsedTime_v2" (pointer, start, end) =>
        Reply::Query(p.elapsed_time(pointer, start, end));

    // Capture
    Context "cudaStreamBeginCapture cuStreamBeginCapture_v2" (stream, mode: u32) => p.begin_capture(stream, None, mode);
    Context "cudaStreamBeginCaptureToGraph cuStreamBeginCaptureToGraph" (stream, graph, nodes, edge_data, count, mode: u32) =>
        p.read_array(nodes, count).and_then(|nodes| p.begin_capture(stream, Some((graph, nodes)), mode));
    Context "cudaStreamEndCapture cuStreamEndCapture" (stream, pointer) => p.end_capture(stream, pointer);
    Context "cudaStreamIsCapturing cuStreamIsCapturing" (stream, status) =>
        p.capture_info(stream, [status, 0, 0, 0, 0]);
    Context "cudaStreamGetCaptureInfo@12 cuStreamGetCaptureInfo" (stream, status, number) =>
        p.capture_info(stream, [status, number, 0, 0, 0]);
    Context "cudaStreamGetCaptureInfo_v2 cuStreamGetCaptureInfo_v2" (stream, status, number, graph, nodes, count) =>
        p.capture_info(stream, [status, number, graph, nodes, count]);
    Context "cudaStreamGetCaptureInfo@13 cudaStreamGetCaptureInfo_v3
        cuStreamGetCaptureInfo_v3" (stream, status, number, graph, nodes, edge_data, count) =>
        p.capture_info(stream, [status, number, graph, nodes, count]).and_then(|()| p.offer(edge_data, 0_u64));
    Context "cudaStreamUpdateCaptureDependencies@12 cuStreamUpdateCaptureDependencies" (stream, nodes, count, flags: u32) =>
        p.update_capture(stream, nodes, count, flags);
    Context "cudaStreamUpdateCaptureDependencies@13
        cudaStreamUpdateCaptureDependencies_v2
        cuStreamUpdateCaptureDependencies_v2" (stream, nodes, edge_data, count, flags: u32) =>
        p.update_capture(stream, nodes, count, flags);
    Driver "cudaThreadExchangeStreamCaptureMode cuThreadExchangeStreamCaptureMode" (pointer) =>
        p.exchange_capture_mode(pointer);

    // Graphs
    Context "cudaGraphCreate cuGraphCreate" (pointer, flags: u32) => p.create_graph(pointer, flags);
    Context "cudaGraphDestroy cuGraphDestroy" (graph) => p.destroy_graph(graph);
    Context "cudaGraphClone cuGraphClone" (pointer, graph) =>
        p.cloned_graph(graph).and_then(|clone| p.give(pointer, clone));
    Context "cudaGraphNodeFindInClone cuGraphNodeFindInClone" (pointer, node, graph) =>
        p.find_in_clone(pointer, node, graph);
    Context "cudaGraphDestroyNode cuGraphDestroyNode" (node) => p.destroy_node(node);
    Context "cudaGraphNodeGetType cuGraphNodeGetType" (node, pointer) => p.give_node_kind(node, pointer);
    Context "cudaGraphGetNodes cuGraphGetNodes" (graph, list, count) =>
        p.list_nodes(graph, Relation::Members, list, 0, count);
    Context "cudaGraphGetRootNodes cuGraphGetRootNodes" (graph, list, count) =>
        p.list_nodes(graph, Relation::Roots, list, 0, count);
    Context "cudaGraphNodeGetDependencies@12 cuGraphNodeGetDependencies" (node, list, count) =>
        p.list_nodes(node, Relation::Dependencies, list, 0, count);
    Context "cudaGraphNodeGetDependencies@13 cudaGraphNodeGetDependencies_v2
        cuGraphNodeGetDependencies_v2" (node, list, edge_data, count) =>
        p.list_nodes(node, Relation::Dependencies, list, edge_data, count);
    Context "cudaGraphNodeGetDependentNodes@12 cuGraphNodeGetDependentNodes" (node, list, count) =>
        p.list_nodes(node, Relation::Dependents, list, 0, count);
    Context "cudaGraphNodeGetDependentNodes@13 cudaGraphNodeGetDependentNodes_v2
        cuGraphNodeGetDependentNodes_v2" (node, list, edge_data, count) =>
        p.list_nodes(node, Relation::Dependents, list, edge_data, count);
    Context "cudaGraphGetEdges@12 cuGraphGetEdges" (graph, from, to, count) => p.list_edges(graph, from, to, 0, count);
    Context "cudaGraphGetEdges@13 cudaGraphGetEdges_v2 cuGraphGetEdges_v2" (graph, from, to, edge_data, count) =>
        p.list_edges(graph, from, to, edge_data, count);
    Context "cudaGraphAddDependencies@12 cuGraphAddDependencies" (graph, from, to, count) =>
        p.change_edges(graph, from, to, count, true);
    Context "cudaGraphAddDependencies@13 cudaGraphAddDependencies_v2
        cuGraphAddDependencies_v2" (graph, from, to, edge_data, count) =>
        p.change_edges(graph, from, to, count, true);
    Context "cudaGraphRemoveDependencies@12 cuGraphRemoveDependencies" (graph, from, to, count) =>
        p.change_edges(graph, from, to, count, false);
    Context "cudaGraphRemoveDependencies@13 cudaGraphRemoveDependencies_v2
        cuGraphRemoveDependencies_v2" (graph, from, to, edge_data, count) =>
        p.change_edges(graph, from, to, count, false);

    // New nodes
    Context "cudaGraphAddKernelNode cuGraphAddKernelNode cuGraphAddKernelNode_v2" (node, graph, after, count, given) =>
        p.add_node_of([node, graph, after, count], NodeKind::Kernel, given);
    Context "cudaGraphAddMemcpyNode cuGraphAddMemcpyNode" (node, graph, after, count, given) =>
        p.add_node_of([node, graph, after, count], NodeKind::Memcpy, given);
    Context "cudaGraphAddMemsetNode cuGraphAddMemsetNode" (node, graph, after, count, given) =>
        p.add_node_of([node, graph, after, count], NodeKind::Memset, given);
    Context "cudaGraphAddHostNode cuGraphAddHostNode" (node, graph, after, count, given) =>
        p.add_node_of([node, graph, after, count], NodeKind::Host, given);
    Context "cudaGraphAddChildGraphNode cuGraphAddChildGraphNode" (node, graph, after, count, given) =>
        p.add_node_of([node, graph, after, count], NodeKind::Graph, given);
    Context "cudaGraphAddEmptyNode cuGraphAddEmptyNode" (node, graph, after, count) =>
        p.add_node([node, graph, after, count], Work::Nothing);
    Context "cudaGraphAddEventRecordNode cuGraphAddEventRecordNode" (node, graph, after, count, given) =>
        p.add_node_of([node, graph, after, count], NodeKind::RecordEvent, given);
    Context "cudaGraphAddEventWaitNode cuGraphAddEventWaitNode" (node, graph, after, count, given) =>
        p.add_node_of([node, graph, after, count], NodeKind::WaitEvent, given);
    Context "cudaGraphAddMemAllocNode cuGraphAddMemAllocNode" (node, graph, after, count, given) =>
        p.add_node_of([node, graph, after, count], NodeKind::Allocate, given);
    Context "cudaGraphAddMemFreeNode cuGraphAddMemFreeNode" (node, graph, after, count, given) =>
        p.add_node_of([node, graph, after, count], NodeKind::Free, given);
    Context "cudaGraphAddMemcpyNode1D" (node, graph, after, count, to, from, bytes, kind: u32) =>
        Memcpy::linear(to, from, bytes, kind)
            .and_then(|copy| p.add_node([node, graph, after, count], p.copy_work(copy)?));
    Context "cudaGraphAddMemcpyNodeToSymbol" (node, graph, after, count, symbol, from, bytes, offset, kind: u32) =>
        p.symbol_copy(symbol, offset, from, bytes, kind, true)
            .and_then(|copy| p.add_node([node, graph, after, count], p.copy_work(copy)?));
    Context "cudaGraphAddMemcpyNodeFromSymbol" (node, graph, after, count, to, symbol, bytes, offset, kind: u32) =>
        p.symbol_copy(symbol, offset, to, bytes, kind, false)
            .and_then(|copy| p.add_node([node, graph, after, count], p.copy_work(copy)?));
    Context "cudaGraphAddNode@12 cuGraphAddNode" (node, graph, after, count, given) =>
        p.read_tagged_work(given).and_then(|work| p.add_node([node, graph, after, count], work));
    Context "cudaGraphAddNode@13 cudaGraphAddNode_v2 cuGraphAddNode_v2" (node, graph, after, edge_data, count, given) =>
        p.read_tagged_work(given).and_then(|work| p.add_node([node, graph, after, count], work));

    // The work of nodes
    Context "cudaGraphKernelNodeGetParams cuGraphKernelNodeGetParams cuGraphKernelNodeGetParams_v2" (node, pointer) =>
        p.give_work(node, NodeKind::Kernel, pointer);
    Context "cudaGraphMemcpyNodeGetParams" (node, pointer) => p.give_work(node, NodeKind::Memcpy, pointer);
    Context "cudaGraphMemsetNodeGetParams cuGraphMemsetNodeGetParams" (node, pointer) =>
        p.give_work(node, NodeKind::Memset, pointer);
    Context "cudaGraphHostNodeGetParams cuGraphHostNodeGetParams" (node, pointer) =>
        p.give_work(node, NodeKind::Host, pointer);
    Context "cudaGraphChildGraphNodeGetGraph cuGraphChildGraphNodeGetGraph" (node, pointer) =>
        p.give_work(node, NodeKind::Graph, pointer);
    Context "cudaGraphEventRecordNodeGetEvent cuGraphEventRecordNodeGetEvent" (node, pointer) =>
        p.give_work(node, NodeKind::RecordEvent, pointer);
    Context "cudaGraphEventWaitNodeGetEvent cuGraphEventWaitNodeGetEvent" (node, pointer) =>
        p.give_work(node, NodeKind::WaitEvent, pointer);
    Context "cudaGraphMemAllocNodeGetParams cuGraphMemAllocNodeGetParams" (node, pointer) =>
        p.give_work(node, NodeKind::Allocate, pointer);
    Context "cudaGraphMemFreeNodeGetParams cuGraphMemFreeNodeGetParams" (node, pointer) =>
        p.give_work(node, NodeKind::Free, pointer);
    Context "cudaGraphKernelNodeSetParams cuGraphKernelNodeSetParams cuGraphKernelNodeSetParams_v2" (node, given) =>
        p.change_node_of(None, node, NodeKind::Kernel, given);
    Context "cudaGraphKernelNodeSetAttribute cuGraphKernelNodeSetAttribute" (node, attribute: u32, value) =>
        p.set_node_attribute(node, attribute, value);
    Context "cudaGraphKernelNodeGetAttribute cuGraphKernelNodeGetAttribute" (node, attribute: u32, pointer) =>
        p.give_node_attribute(node, attribute, pointer);
    Context "cudaGraphKernelNodeCopyAttributes cuGraphKernelNodeCopyAttributes" (to, from) =>
        p.copy_node_attributes(to, from);
    Context "cudaGraphMemcpyNodeSetParams cuGraphMemcpyNodeSetParams" (node, given) =>
        p.change_node_of(None, node, NodeKind::Memcpy, given);
    Context "cudaGraphMemsetNodeSetParams cuGraphMemsetNodeSetParams" (node, given) =>
        p.change_node_of(None, node, NodeKind::Memset, given);
    Context "cudaGraphHostNodeSetParams cuGraphHostNodeSetParams" (node, given) =>
        p.change_node_of(None, node, NodeKind::Host, given);
    Context "cudaGraphEventRecordNodeSetEvent cuGraphEventRecordNodeSetEvent" (node, given) =>
        p.change_node_of(None, node, NodeKind::RecordEvent, given);
    Context "cudaGraphEventWaitNodeSetEvent cuGraphEventWaitNodeSetEvent" (node, given) =>
        p.change_node_of(None, node, NodeKind::WaitEvent, given);
    Context "cudaGraphMemcpyNodeSetParams1D" (node, to, from, bytes, kind: u32) =>
        Memcpy::linear(to, from, bytes, kind).and_then(|copy| p.change_node(None, node, p.copy_work(copy)?));
    Context "cudaGraphNodeSetParams cuGraphNodeSetParams" (node, given) =>
        p.read_tagged_work(given).and_then(|work| p.change_node(None, node, work));

    // Executable graphs
    Context "cudaGraphInstantiate cudaGraphInstantiateWithFlags cuGraphInstantiateWithFlags" (pointer, graph, flags) =>
        p.instantiate(pointer, graph, flags);
    Context "cuGraphInstantiate cuGraphInstantiate_v2" (pointer, graph) => p.instantiate(pointer, graph, 0);
    Context "cudaGraphInstantiateWithParams cuGraphInstantiateWithParams" (pointer, graph, parameters) =>
        p.instantiate_with(pointer, graph, parameters);
    Context "cudaGraphExecDestroy cuGraphExecDestroy" (executable) => p.destroy_executable(executable);
    Context "cudaGraphLaunch cuGraphLaunch" (executable, stream) => p.launch_graph(executable, stream);
    Context "cudaGraphUpload cuGraphUpload" (executable) => p.executable_flags(executable).map(drop);
    Context "cudaGraphExecGetFlags cuGraphExecGetFlags" (executable, pointer) =>
        p.executable_flags(executable).and_then(|flags| p.give(pointer, flags));
    Context "cudaGraphExecUpdate cuGraphExecUpdate_v2" (executable, graph, result) =>
        p.update_executable(executable, graph, result);
    Context "cudaGraphNodeSetEnabled cuGraphNodeSetEnabled" (executable, node, value: u32) =>
        p.enabling(executable, node).map(|own| *own = value != 0);
    Context "cudaGraphNodeGetEnabled cuGraphNodeGetEnabled" (executable, node, pointer) =>
        p.enabling(executable, node).map(|own| u32::from(*own)).and_then(|value| p.give(pointer, value));
    Context "cudaGraphExecKernelNodeSetParams cuGraphExecKernelNodeSetParams
        cuGraphExecKernelNodeSetParams_v2" (executable, node, given) =>
        p.change_node_of(Some(executable), node, NodeKind::Kernel, given);
    Context "cudaGraphExecMemcpyNodeSetParams cuGraphExecMemcpyNodeSetParams" (executable, node, given) =>
        p.change_node_of(Some(executable), node, NodeKind::Memcpy, given);
    Context "cudaGraphExecMemsetNodeSetParams cuGraphExecMemsetNodeSetParams" (executable, node, given) =>
        p.change_node_of(Some(executable), node, NodeKind::Memset, given);
    Context "cudaGraphExecHostNodeSetParams cuGraphExecHostNodeSetParams" (executable, node, given) =>
        p.change_node_of(Some(executable), node, NodeKind::Host, given);
    Context "cudaGraphExecChildGraphNodeSetParams cuGraphExecChildGraphNodeSetParams" (executable, node, given) =>
        p.change_node(Some(executable), node, Work::Graph(given));
    Context "cudaGraphExecEventRecordNodeSetEvent cuGraphExecEventRecordNodeSetEvent" (executable, node, given) =>
        p.change_node_of(Some(executable), node, NodeKind::RecordEvent, given);
    Context "cudaGraphExecEventWaitNodeSetEvent cuGraphExecEventWaitNodeSetEvent" (executable, node, given) =>
        p.change_node_of(Some(executable), node, NodeKind::WaitEvent, given);
    Context "cudaGraphExecMemcpyNodeSetParams1D" (executable, node, to, from, bytes, kind: u32) =>
        Memcpy::linear(to, from, bytes, kind)
            .and_then(|copy| p.change_node(Some(executable), node, p.copy_work(copy)?));
    Context "cudaGraphExecNodeSetParams cuGraphExecNodeSetParams" (executable, node, given) =>
        p.read_tagged_work(given).and_then(|work| p.change_node(Some(executable), node, work));
}

//! What one device made, another refuses.

use gpusim::{Config, Device, Error, Launch, Ptx};

#[test]
fn a_device_refuses_what_is_not_its_own() {
    let [(mut device, _, kernel, buffer), (_, other_module, other_kernel, other_buffer)] =
        ["sm_90", "sm_20"].map(|config| {
            let mut device = Device::new(&Config::load(config).unwrap());
            let module =
                device.load(Ptx::parse("saxpy.ptx", include_str!("../../examples/saxpy.ptx")).unwrap()).unwrap();
            let (kernel, buffer) =
                (device.compile(&module, "saxpy", None).unwrap(), device.allocate("x", 128).unwrap());
            (device, module, kernel, buffer)
        });
    let launch = |y| Launch::new([1, 1, 1], [32, 1, 1]).arg(32).arg(2f32).arg(buffer).arg(y);
    assert!(device.launch(&kernel, &launch(buffer)).is_ok());
    let errors = [
        device.launch(&kernel, &launch(other_buffer)).err(),
        device.launch(&other_kernel, &launch(buffer)).err(),
        device.compile(&other_module, "saxpy", None).err(),
        device.read(other_buffer).err(),
        device.free(other_buffer).err(),
    ];
    assert!(errors.iter().all(|error| matches!(error, Some(Error::Arguments { .. }))), "{errors:?}");
}

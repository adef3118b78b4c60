//! Files that people take for PTX, and how to get PTX out of them.

const ELF_MACHINE_OFFSET: usize = 18;
const ELF_MACHINE_CUDA: [u8; 2] = 190u16.to_le_bytes();

const CONTAINERS: [(&[u8], &str); 4] = [
    (b"\x7fELF", "an ELF executable, library or object"),
    (b"MZ", "a Windows executable or library"),
    (b"\x50\xed\x55\xba", "a fatbin"),
    (b"!<arch>\n", "a static library"),
];

pub fn binary(bytes: &[u8]) -> Option<String> {
    let (_, kind) = CONTAINERS.iter().find(|(magic, _)| bytes.starts_with(magic))?;
    let machine = bytes.get(ELF_MACHINE_OFFSET..ELF_MACHINE_OFFSET + 2);
    Some(if bytes.starts_with(b"\x7fELF") && machine == Some(&ELF_MACHINE_CUDA) {
        "this is a cubin, not PTX; it holds machine code only, so compile its source with `nvcc -ptx FILE.cu`, \
         or extract PTX from the executable with `cuobjdump -xptx all FILE`"
            .to_owned()
    } else if bytes.starts_with(b"\x7fELF") {
        format!(
            "this is {kind}, not PTX; run a program with `gpusim exec FILE`, or extract its PTX with `cuobjdump -xptx all FILE`"
        )
    } else {
        format!("this is {kind}, not PTX; extract its PTX with `cuobjdump -xptx all FILE`")
    })
}

/// Asked only of text that failed to parse.
pub fn source_code(text: &str) -> Option<&'static str> {
    let has_any = |words: &[&str]| words.iter().any(|word| text.contains(word));
    let is_source = has_any(&["__global__", "__device__", "#include"]) && !has_any(&[".version ", ".entry "]);
    is_source.then_some("this is CUDA C++ source, not PTX; compile it with `nvcc -ptx FILE.cu`")
}

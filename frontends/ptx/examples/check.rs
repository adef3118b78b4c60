//! Parses PTX files, and lists their errors and unsupported instructions.

use std::process::ExitCode;
use std::time::Instant;

use gpusim_ir::Op;

fn main() -> std::io::Result<ExitCode> {
    let mut status = ExitCode::SUCCESS;
    for path in std::env::args().skip(1) {
        let bytes = std::fs::read(&path)?;
        let start = Instant::now();
        match gpusim_ptx::parse(&bytes) {
            Ok(module) => {
                println!("{path}: {} bytes in {:.1?}", bytes.len(), start.elapsed());
                for body in module.functions.iter().filter_map(|function| function.body.as_ref()) {
                    for instruction in &body.instructions {
                        if let Op::Unsupported(name) = &instruction.op {
                            println!("{path}:{}: unsupported: {name}", instruction.position.line);
                        }
                    }
                }
            }
            Err(error) => {
                println!("{path}:{}:{}: {}\n{}", error.line(), error.column(), error.message(), error.line_text());
                status = ExitCode::FAILURE;
            }
        }
    }
    Ok(status)
}

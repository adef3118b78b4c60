//! A kernel's compiled program beside its PTX.

use crate::Kernel;

use crate::render::table;

pub fn of_kernel(kernel: &Kernel) -> String {
    let text = kernel.ptx_text();
    let lines: Vec<&str> = text.lines().collect();
    let mut rows = vec![["#", "Instruction", "Count", "", "Line", "PTX"].map(String::from).to_vec()];
    for (place, listed) in kernel.program().listing().into_iter().enumerate() {
        rows.extend(listed.starts.map(|name| vec![String::new(), format!("{name}:")]));
        let source = lines.get((listed.ptx_line as usize).wrapping_sub(1)).filter(|_| listed.mark.is_none());
        rows.push(vec![
            place.to_string(),
            format!("  {}", listed.text),
            listed.instructions.to_string(),
            listed.mark.unwrap_or_default().into(),
            listed.ptx_line.to_string(),
            source.map_or(String::new(), |line| line.split_whitespace().collect::<Vec<_>>().join(" ")),
        ]);
    }
    table(&rows, "><><><")
}

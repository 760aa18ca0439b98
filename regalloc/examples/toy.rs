//! Allocates a summing loop for a toy two-address machine with four registers, and prints it.

use farrier_regalloc::{
    Allocation, Allocator, Class, ClassInfo, Function, Operand, Options, Reg, RegisterFile, Units,
    check,
};

const INT: Class = Class(0);
const R0: Reg = Reg::new(INT, 0);

/// r0 to r3, of one unit each. A call keeps only r3.
fn machine() -> (RegisterFile, Units) {
    let registers = (0..4).map(|number| (number, 1 << number)).collect();
    let class = ClassInfo { bank: 0, slot_bytes: 4, registers };
    (RegisterFile::new(vec![class], Units::in_bank(0, 0b1000)), Units::in_bank(0, 0b0111))
}

/// `sum = 0; do { sum += n; n -= 1 } while (n); report(sum); return sum`, and each mnemonic.
fn program(call_clobbers: Units) -> (Function, Vec<&'static str>) {
    let (read, write) = (Operand::read, Operand::write);
    let mut function = Function::default();
    let [argument, n, sum, new_n, new_sum] = [(); 5].map(|()| function.add_value(INT));
    let [zero, one] = [(); 2].map(|()| function.add_constant(INT));

    function.begin_block(&[], false);
    function.add_inst(&[write(argument).fixed(R0)]);
    function.add_inst(&[]);
    function.add_edge(1, &[argument, zero]);

    function.begin_block(&[n, sum], false);
    function.add_inst(&[write(new_sum).reuse(1), read(sum), read(n).or_slot()]);
    function.add_inst(&[write(new_n).reuse(1), read(n), read(one)]);
    function.add_inst(&[read(new_n)]);
    function.add_edge(1, &[new_n, new_sum]);
    function.add_edge(2, &[]);

    function.begin_block(&[], false);
    function.add_inst(&[read(new_sum).fixed(R0)]);
    function.add_clobbers(call_clobbers);
    function.add_inst(&[read(new_sum).fixed(R0)]);
    (function, vec!["enter", "jump", "add", "sub", "branch-if", "call", "return"])
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (registers, call_clobbers) = machine();
    let (function, mnemonics) = program(call_clobbers);
    let mut allocation = Allocation::default();
    Allocator::default().allocate(&function, &registers, &Options::default(), &mut allocation)?;
    check(&function, &registers, &allocation)?;

    let mut edits = allocation.edits().iter().peekable();
    for block in 0..function.block_count() {
        println!("block {block}:");
        for inst in function.insts(block) {
            while let Some((_, edit)) = edits.next_if(|(before, _)| *before == inst) {
                println!("    {edit}");
            }
            let locations = allocation.locations(&function, inst).iter().map(ToString::to_string);
            println!(
                "    {} {}",
                mnemonics[inst as usize],
                locations.collect::<Vec<_>>().join(", ")
            );
        }
        for edge in function.edges(block) {
            println!("  to block {}:", function.edge_target(edge));
            allocation.edge_edits(edge).iter().for_each(|edit| println!("    {edit}"));
        }
    }
    println!("spill area: {} bytes", allocation.spill_bytes());
    Ok(())
}

//! Runs every form of every operation as compiled code, in many settings and on many operands.
//!
//! The expected results are [`evaluate`]'s, which the IR's own tests compare with Rust's arithmetic.

mod inputs;
mod uses;

use farrier::Pipeline;
use farrier_ir::{
    Builder, BuilderBuffers, Convention, Fault, Function, Linkage, Literal, Module, Signature,
    TrapCode, Type, evaluate,
};
use fastrand::Rng;

use crate::generate::Form;
use crate::{Failure, Machine, Program};
use uses::{Consumer, Setting, Use, VERDICTS, has_room_above};

/// The rows of a function that has many uses.
const ROWS: usize = 16;
/// The attempts to find operands with which a use does not trap.
const ATTEMPTS: usize = 200;
/// Of the operands with which a form traps, how many are tried.
const TRAPS: usize = 24;

/// One function, with its buffer before and after.
struct Trial {
    form: &'static Form,
    uses: Vec<Use>,
    given: Vec<u128>,
    expected: Vec<u128>,
    /// Buffers of one row.
    traps: Vec<(Vec<u128>, TrapCode)>,
}

/// The trials of some forms, which are compiled together. They suit any target.
pub struct Batch(Vec<Trial>);

impl Batch {
    /// A batch for each operation that has forms which `keep` accepts.
    pub fn all(keep: impl Fn(&Form) -> bool) -> impl Iterator<Item = Self> {
        let batches = Form::all().chunk_by(|a, b| a.inst.op == b.inst.op).map(move |forms| {
            let kept = forms.iter().zip(0..).filter(|(form, _)| keep(form));
            Self(kept.flat_map(|(form, seed)| trials(form, &mut Rng::with_seed(seed))).collect())
        });
        batches.filter(|batch| !batch.0.is_empty())
    }

    /// Compiles and runs the batch. The error is the first difference.
    pub fn check(&self, machine: &mut Machine, pipeline: &Pipeline) -> Result<(), Failure> {
        let module = self.module(machine.target().pointer());
        machine.with_program(&module, &machine.compiler(pipeline), |program| {
            self.0
                .iter()
                .enumerate()
                .try_for_each(|(number, trial)| trial.check(program, &trial.name(number)))
        })
    }

    fn module(&self, pointer: Type) -> Module {
        let mut module = farrier_ir::parse(uses::PRELUDE, pointer).expect("a valid text");
        let mut buffers = BuilderBuffers::default();
        let signature = Signature::new(Convention::C, [pointer], []);
        for (number, trial) in self.0.iter().enumerate() {
            let mut function = Function::new(&signature);
            let builder = Builder::new(&mut function, &module.declarations, &mut buffers);
            uses::write_loop(builder, trial.form, &trial.uses);
            let name = trial.name(number);
            let symbol =
                module.declarations.declare_function(&name, Linkage::Export, signature.clone());
            module
                .define_function(symbol.expect("a new name"), function)
                .expect("a first definition");
        }
        module
    }
}

/// The cells of one use, before and after.
fn cells(
    form: &Form,
    each: &Use,
    mut operands: Vec<u128>,
) -> (Vec<u128>, Result<Vec<u128>, Fault>) {
    for position in 0..operands.len() {
        let repeated = each.repeats(form, position).map(|earlier| operands[earlier]);
        operands[position] = each.constant(position).or(repeated).unwrap_or(operands[position]);
    }
    let result = evaluate(&each.inst(form), form.operands[0], &operands);
    let mut given = operands.clone();
    for (bits, &ty) in given.iter_mut().zip(&form.operands) {
        if each.setting == Setting::JunkAbove && has_room_above(ty) {
            *bits |= (bits.wrapping_add(3) * 0x9e37_79b9_7f4a_7c15) & Type::I64.mask() & !ty.mask();
        }
    }
    let expected = result.map(|result| {
        let is_tested = each.consumer != Consumer::Store;
        let output = if is_tested { VERDICTS[usize::from(result != 0)] } else { result };
        let live = operands.into_iter().filter(|_| each.setting == Setting::OperandsLive);
        let outputs = [output].into_iter().chain(live).chain([result]);
        given.iter().copied().chain(outputs).take(each.cells(form)).collect()
    });
    given.resize(each.cells(form), 0);
    (given, expected)
}

/// One plain use on many operands, and many uses on a few.
fn trials(form: &'static Form, random: &mut Rng) -> [Trial; 2] {
    let new = |uses| Trial { form, uses, given: vec![0], expected: vec![0], traps: Vec::new() };
    let mut thorough = new(vec![inputs::plain_use(random, form)]);
    for operands in inputs::thorough_operands(random, form) {
        match cells(form, &thorough.uses[0], operands) {
            (given, Ok(expected)) => thorough.push_row(&[(given, expected)]),
            (given, Err(Fault::Trap(code))) => {
                thorough.traps.push(([vec![1], given].concat(), code))
            }
            (_, Err(fault)) => panic!("{form} is checked, but: {fault}"),
        }
    }
    random.shuffle(&mut thorough.traps);
    thorough.traps.truncate(TRAPS);

    let (mut varied, mut rows) = (new(Vec::new()), vec![Vec::new(); ROWS]);
    for each in inputs::varied_uses(random, form) {
        let near =
            (0..form.operands.len()).find_map(|at| Some((form.operands[at], each.constant(at)?)));
        let attempt = |_| match cells(form, &each, inputs::random_operands(random, form, near)) {
            (given, Ok(expected)) => Some((given, expected)),
            _ => None,
        };
        let found: Vec<_> = (0..ATTEMPTS).filter_map(attempt).take(ROWS).collect();
        varied.uses.extend((!found.is_empty()).then_some(each));
        rows.iter_mut().zip(found.iter().cycle()).for_each(|(row, cells)| row.push(cells.clone()));
    }
    rows.iter().for_each(|row| varied.push_row(row));
    [thorough, varied]
}

impl Trial {
    fn name(&self, number: usize) -> String {
        format!("{} #{number}", self.form)
    }

    fn push_row(&mut self, row: &[(Vec<u128>, Vec<u128>)]) {
        self.given[0] += 1;
        self.expected[0] += 1;
        for (given, expected) in row {
            self.given.extend(given);
            self.expected.extend(expected);
        }
    }

    fn describe(&self, each: &Use, cells: &[u128]) -> String {
        let literal =
            |(&ty, &bits): (&Type, &u128)| Literal { ty, bits: bits & ty.mask() }.to_string();
        let operands: Vec<_> = self.form.operands.iter().zip(cells).map(literal).collect();
        format!(
            "{} of {}, {:x?} into a {:?}",
            self.form,
            operands.join(", "),
            each.setting,
            each.consumer
        )
    }

    fn check(&self, program: &mut Program<'_>, name: &str) -> Result<(), Failure> {
        let mut buffer = self.given.clone();
        if let Err(code) = program.call(name, &mut buffer)? {
            return Err(Failure::Wrong(format!("{name} gave trap {code}, which is not due")));
        }
        if buffer != self.expected {
            self.compare(&buffer)?;
        }
        for (given, code) in &self.traps {
            let outcome = program.call(name, &mut given.clone())?;
            if outcome != Err(*code) {
                let operation = self.describe(&self.uses[0], &given[1..]);
                return Err(Failure::Wrong(format!(
                    "{operation}: expected trap {code}, got {outcome:?}"
                )));
            }
        }
        Ok(())
    }

    fn compare(&self, buffer: &[u128]) -> Result<(), Failure> {
        let mut start = 1;
        for each in self.uses.iter().cycle().take(self.uses.len() * self.given[0] as usize) {
            let (result, end) = (start + self.form.operands.len(), start + each.cells(self.form));
            for (at, &found) in (start..end).zip(&buffer[start..]) {
                let expected = self.expected[at];
                if found != expected && !(at == result && self.differ_only_in_nans(found, expected))
                {
                    let operation = self.describe(each, &self.given[start..]);
                    let what = if at == result { "the result" } else { "a later output" };
                    return Err(Failure::Wrong(format!(
                        "{operation}: {what} is {found:#x}, not {expected:#x}"
                    )));
                }
            }
            start = end;
        }
        Ok(())
    }

    /// Whether `found` has some quiet NaN wherever it differs, and `expected` an arbitrary one.
    fn differ_only_in_nans(&self, found: u128, expected: u128) -> bool {
        let Some(ty) = self.form.inst.arbitrary_nan_type() else { return false };
        let quiet = if ty == Type::F32 { 0x7fc0_0000 } else { 0x7ff8 << 48 };
        (0..128).step_by(ty.bits() as usize).all(|shift| {
            let [found, expected] = [found, expected].map(|bits| bits >> shift & ty.mask());
            found == expected || found & expected & quiet == quiet
        })
    }
}

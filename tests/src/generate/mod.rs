//! Random modules whose behaviour is fully defined.
//!
//! A module ends, has no undefined behaviour, and never lets an address, an unwritten byte or an
//! arbitrary NaN reach a result. What it computes goes into a hash, which its `digest` function
//! reports along with all writable data.

mod address;
mod aggregates;
mod arrays;
mod calls;
mod constants;
mod distort;
pub mod exceptions;
mod expression;
mod flow;
mod forms;
mod fused;
mod memory;
mod patterns;
mod profile;
mod reuse;
mod writer;

pub use constants::{edge_values, random_lanes, random_value, shuffle_mask};
pub use distort::distort;
pub use expression::canonical_nans;
pub use forms::Form;
pub use profile::{Feature, Profile};

use farrier_ir::{
    Access, Attribute, Builder, BuilderBuffers, Convention, Data, DataAddress, Extension, Function,
    InstBuilder, IntCond, Linkage, Module, Opcode, Operations, Param, Signature, Symbol,
    SymbolKind, Type,
};
use fastrand::Rng;

use crate::{Call, Case};

/// The size of every piece of memory that accesses pick from.
const REGION_BYTES: u32 = 64;

/// Offsets in the `state` object: the hash of finished calls, the calls left that may recur, and an
/// index on its way through memory.
const STATE_HASH: i32 = 0;
const STATE_BUDGET: i32 = 8;
const STATE_INDEX: i32 = 16;

/// One of the module's functions.
#[derive(Debug)]
struct Callee {
    symbol: Symbol,
    signature: Signature,
    /// The parameter that points to a region, if one does.
    region: Option<usize>,
    /// Whether that parameter is `noalias`. Each call then passes a slot of its own.
    is_noalias: bool,
    /// Whether it is small enough to be inlined.
    is_tiny: bool,
    /// Roughly the statements that a call runs, once the body is written.
    cost: Option<u32>,
}

/// What is chosen once for a whole module.
#[derive(Debug)]
struct Plan {
    profile: Profile,
    pointer: Type,
    /// The types of values. Favourites come several times.
    types: Vec<Type>,
    /// For each result type, its forms by operation. Favourites come several times.
    forms: Vec<Vec<&'static [Form]>>,
    /// Whether checks may fail. In most modules they do not, since a trap hides what follows it.
    is_reckless: bool,
    /// One in so many of the inner values of statements gets another use.
    reuse_rarity: u32,
    /// One in so many statements is a tree that lowering fuses.
    tree_rarity: u32,
    state: Symbol,
    /// Two writable regions, and a read-only one.
    regions: [Symbol; 3],
    /// The addresses of `callees`, in order.
    table: Symbol,
    /// The first is `main`, which nothing in the module calls.
    callees: Vec<Callee>,
    /// With [`Feature::Exceptions`].
    runtime: Option<exceptions::Runtime>,
}

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

/// As [`pick`], with no list to allocate.
fn choose<T>(random: &mut Rng, mut choices: impl Iterator<Item = T> + Clone) -> Option<T> {
    let count = choices.clone().count();
    choices.nth((count > 0).then(|| random.usize(..count))?)
}

/// The case of this seed, for a target with pointers of type `pointer`.
pub fn generate(seed: u64, profile: Profile, pointer: Type) -> Case {
    let random = &mut Rng::with_seed(seed);
    let mut module = Module::new(pointer);
    let mut plan = Plan::new(random, profile, &mut module);
    let buffers = &mut BuilderBuffers::default();
    for index in (0..plan.callees.len()).rev() {
        let mut function = Function::new(&plan.callees[index].signature);
        let builder = Builder::new(&mut function, &module.declarations, buffers);
        plan.callees[index].cost = Some(writer::write(builder, random, &plan, index));
        module.define_function(plan.callees[index].symbol, function).expect("a first definition");
    }
    define_digest(&mut module, &plan, buffers);
    let mut calls = Vec::new();
    for _ in 0..3 {
        let params = &plan.callees[0].signature.params;
        let args = params.iter().map(|param| random_value(random, param.ty)).collect();
        calls.push(Call { function: "main".into(), args });
        calls.push(Call { function: "digest".into(), args: Vec::new() });
    }
    // The presets have other passes for such input.
    let is_optimised = random.bool();
    module.functions_mut().1.for_each(|(_, function)| function.set_optimised(is_optimised));
    Case { module, calls }
}

impl Plan {
    fn new(random: &mut Rng, profile: Profile, module: &mut Module) -> Self {
        let (profile, pointer) = (profile.thinned(random), module.declarations.pointer());
        let allowed = |ty: &Type| profile.allows(*ty, pointer);
        let mut types: Vec<_> = Type::ALL.iter().copied().filter(allowed).collect();
        let favourite = pick(random, &types);
        types
            .extend([Type::I32, pointer].into_iter().chain([favourite].repeat(random.usize(..12))));
        let forms = Type::ALL.iter().map(|&ty| forms_of(random, ty, &allowed)).collect();
        let callees = declare_functions(random, profile, &types, module);
        add_attributes(&mut Rng::with_seed(random.get_seed()), &callees, module);
        let mut data = |name, kind, data| {
            let symbol =
                module.declarations.declare(name, Linkage::Local, kind).expect("a new name");
            module.define_data(symbol, data).expect("a first definition");
            symbol
        };
        let state = data("state", SymbolKind::Writable, Data::zeroed(REGION_BYTES, 16));
        let table = data("table", SymbolKind::ReadOnly, function_table(&callees, pointer));
        let kinds = [SymbolKind::Writable, SymbolKind::Writable, SymbolKind::ReadOnly];
        let regions = std::array::from_fn(|at| {
            let vectors = (0..REGION_BYTES / 16).map(|_| random_value(random, Type::V128));
            let bytes: Vec<_> = vectors.flat_map(u128::to_le_bytes).collect();
            data(["first", "second", "fixed"][at], kinds[at], Data::new(bytes, 16))
        });
        let is_reckless = profile.has(Feature::Traps) && random.u8(..4) == 0;
        let runtime = (profile.has(Feature::Exceptions))
            .then(|| exceptions::Runtime::declare(&mut module.declarations));
        let reuse_rarity = pick(random, &[4, 12, 12, 30, 1000]);
        let tree_rarity = pick(random, &[2, 4, 8, 1000]);
        Self {
            profile,
            pointer,
            types,
            forms,
            is_reckless,
            reuse_rarity,
            tree_rarity,
            state,
            regions,
            table,
            callees,
            runtime,
        }
    }
}

fn forms_of(random: &mut Rng, ty: Type, allowed: &impl Fn(&Type) -> bool) -> Vec<&'static [Form]> {
    use Opcode::*;
    let mut chosen = Vec::new();
    for &forms in Form::giving(ty).iter().filter(|it| it[0].types().all(|ty| allowed(&ty))) {
        let weight = match forms[0].inst.op {
            Iadd | Isub | Imul | And | Or | Xor | Shl | Ushr | Sshr | Select | Fadd | Fmul => 6,
            Icmp | Uext | Sext | Trunc | Shuffle | Splat | Bitcast => 3,
            _ => 1,
        };
        chosen.extend(std::iter::repeat_n(forms, weight * pick(random, &[1, 1, 1, 1, 2, 8])));
    }
    chosen
}

fn declare_functions(
    random: &mut Rng,
    profile: Profile,
    types: &[Type],
    module: &mut Module,
) -> Vec<Callee> {
    let pointer = module.declarations.pointer();
    let params = |random: &mut Rng, most: &[usize]| -> Vec<Param> {
        let most = pick(random, most);
        (0..random.usize(..=most)).map(|_| random_param(random, types)).collect()
    };
    // A tail call needs equal results, so most `fast` functions share theirs.
    let shared_results = params(random, &[1, 2, 4, 12]);
    let count = if profile.has(Feature::Calls) { random.usize(2..=5) } else { 1 };
    let fast = if profile.has(Feature::Fast) { Convention::Fast } else { Convention::C };
    let mut declare = |index| {
        let (convention, results) = match (index, random.u8(..4)) {
            (0, _) => (Convention::C, vec![pointer.into()]),
            // These can make sibling calls.
            (_, 0 | 1) if random.bool() => (Convention::C, vec![pointer.into()]),
            (_, 0) => (Convention::C, params(random, &[1, 1, 2, 6])),
            (_, 1) => (fast, params(random, &[1, 3, 12])),
            _ => (fast, shared_results.clone()),
        };
        let is_tiny = index > 0 && random.u8(..4) == 0;
        let most: &[usize] = if is_tiny { &[2] } else { &[3, 6, 12, 24] };
        let mut signature = Signature::new(convention, params(random, most), results);
        let extra = random.usize(..=signature.params.len());
        signature.params.insert(extra, pointer.into());
        let region = (index > 0 && random.bool()).then_some(extra);
        let (name, linkage) = match index {
            0 => ("main".into(), Linkage::Export),
            _ => (format!("f{index}"), pick(random, &[Linkage::Local, Linkage::Export])),
        };
        let symbol = module.declarations.declare_function(&name, linkage, signature.clone());
        let (symbol, is_noalias) =
            (symbol.expect("a new name"), region.is_some() && random.u8(..3) == 0);
        Callee { symbol, signature, region, is_noalias, is_tiny, cost: None }
    };
    (0..count).map(&mut declare).collect()
}

/// None of them changes what a function means.
fn add_attributes(random: &mut Rng, callees: &[Callee], module: &mut Module) {
    use Attribute::{AlwaysInline, Cold, DsoLocal, FramePointer, NeverInline, StackProtector};
    for (index, callee) in callees.iter().enumerate() {
        // Large functions within each other would multiply.
        let is_small = callee.is_tiny || index + 1 == callees.len();
        let inlining = if is_small && index > 0 { AlwaysInline } else { NeverInline };
        for attribute in [inlining, Cold, DsoLocal, FramePointer, StackProtector] {
            if random.u8(..5) == 0 {
                module
                    .declarations
                    .add_attribute(callee.symbol, attribute)
                    .expect("it is for functions");
            }
        }
    }
}

fn random_param(random: &mut Rng, types: &[Type]) -> Param {
    let ty = pick(random, types);
    let is_narrow = ty.is_int() && ty.bytes() <= 4;
    Param::extended(ty, if is_narrow { pick(random, Extension::ALL) } else { Extension::None })
}

fn function_table(callees: &[Callee], pointer: Type) -> Data {
    let mut data = Data::new(vec![0; callees.len() * pointer.bytes() as usize], 8);
    for (callee, offset) in callees.iter().zip((0..).step_by(pointer.bytes() as usize)) {
        data.addresses.push(DataAddress::new(offset, callee.symbol, 0));
    }
    data
}

/// `digest` hashes the writable data.
fn define_digest(module: &mut Module, plan: &Plan, buffers: &mut BuilderBuffers) {
    let (ty, signature) = (plan.pointer, Signature::new(Convention::C, [], [plan.pointer]));
    let mut function = Function::new(&signature);
    let mut b = Builder::new(&mut function, &module.declarations, buffers);
    let (body, exit, zero) = (b.add_block(), b.add_block(), b.iconst(ty, 0));
    let (offset, mut hash) = (b.add_param(body, ty), b.add_param(body, ty));
    b.jump(body, &[zero, zero]);
    b.switch_to(body);
    for symbol in [plan.state, plan.regions[0], plan.regions[1]] {
        let base = b.symbol_addr(symbol);
        let address = b.iadd(base, offset);
        let word = b.load(ty, address, Access::of(ty));
        hash = writer::mix(&mut b, hash, word);
    }
    let (step, end) = (b.iconst(ty, ty.bytes().into()), b.iconst(ty, REGION_BYTES.into()));
    let next = b.iadd(offset, step);
    let has_more = b.icmp(IntCond::Ult, next, end);
    b.branch(has_more, (body, &[next, hash]), (exit, &[]));
    b.switch_to(exit);
    b.ret(&[hash]);
    b.finish();
    let symbol = module.declarations.declare_function("digest", Linkage::Export, signature);
    module.define_function(symbol.expect("a new name"), function).expect("a first definition");
}

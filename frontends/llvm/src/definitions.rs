//! Declares every global, and then defines it.

use farrier_ir::{Attribute, Data, DataAddress, Declarations, Linkage, Symbol, SymbolKind};

use crate::abi::Rules;
use crate::data::{Evaluator, Labels};
use crate::directives::Directives;
use crate::error::{Error, OrMalformed, Result, require};
use crate::intrinsic::Intrinsic;
use crate::model::globals::{Global, GlobalKind};
use crate::model::values::ValueId;
use crate::symbols::{self, KnownAbis, Mapping};
use crate::{library, routines};

pub(crate) struct Definitions {
    pub(crate) declarations: Declarations,
    /// One for each global.
    pub(crate) mappings: Vec<Mapping>,
    pub(crate) labels: Labels,
    pub(crate) data: Vec<(Symbol, Data)>,
    /// Each function's global, body and symbol.
    pub(crate) functions: Vec<(usize, u32, Symbol)>,
}

impl Definitions {
    pub(crate) fn of(rules: Rules<'_>, input_bytes: usize) -> Result<Self> {
        let globals = &rules.model.globals;
        let mut definer = Definer {
            rules,
            evaluator: Evaluator::new(rules, input_bytes),
            declarations: Declarations::new(rules.arch.pointer()),
            mappings: globals.iter().map(|_| Mapping::Reserved).collect(),
            abis: KnownAbis::default(),
            data: Vec::new(),
            functions: Vec::new(),
        };
        let order = symbols::in_order(globals);
        let directives = Directives::read(&rules.model.assembly)?;
        let (in_assembly, own): (Vec<_>, Vec<_>) = order.iter().partition(|&&index| {
            directives.defines(&globals[index].name) && !symbols::is_defined(rules, &globals[index])
        });
        definer.each(&own, Definer::declare)?;
        directives.declare(&mut definer.declarations, &mut definer.data)?;
        for index in in_assembly {
            let symbol = definer.declarations.find(&globals[index].name);
            definer.mappings[index] = symbol.map_or(Mapping::Reserved, Mapping::Symbol);
        }
        definer.each(&own, Definer::define)?;
        let Definer { evaluator, mut declarations, mappings, mut data, functions, .. } = definer;
        let intrinsics = order.iter().filter_map(|&index| match mappings[index] {
            Mapping::Intrinsic(known) => known,
            _ => None,
        });
        library::declare(intrinsics.clone(), rules, &mut declarations)?;
        let routines = intrinsics.filter_map(|intrinsic| match intrinsic {
            Intrinsic::Target(intrinsic) => intrinsic.routine(),
            _ => None,
        });
        routines::define(routines, rules, &mut declarations, &mut data)?;
        Ok(Self { declarations, mappings, labels: evaluator.labels, data, functions })
    }
}

struct Definer<'a> {
    rules: Rules<'a>,
    evaluator: Evaluator<'a>,
    declarations: Declarations,
    mappings: Vec<Mapping>,
    abis: KnownAbis,
    data: Vec<(Symbol, Data)>,
    functions: Vec<(usize, u32, Symbol)>,
}

impl Definer<'_> {
    fn each(
        &mut self,
        order: &[usize],
        step: fn(&mut Self, usize, &Global) -> Result<()>,
    ) -> Result<()> {
        order.iter().try_for_each(|&index| {
            let global = &self.rules.model.globals[index];
            step(self, index, global).map_err(|it| it.within(&global.name).at(global.position))
        })
    }

    fn declare(&mut self, index: usize, global: &Global) -> Result<()> {
        let GlobalKind::Alias(target) = global.kind else {
            self.mappings[index] =
                symbols::declare(self.rules, global, &mut self.declarations, &mut self.abis)?;
            return Ok(());
        };
        let (target, offset) = self.evaluator.target(target)?;
        require(
            symbols::is_defined(self.rules, &self.rules.model.globals[target]),
            "its target is not defined",
        )?;
        let target = self.mappings[target].symbol()?;
        let kind = self.declarations.declaration(target).kind;
        let alias = symbols::declare_as(self.rules, global, kind, &mut self.declarations)?;
        let offset =
            offset.try_into().map_err(|_| Error::unsupported("an alias outside its target"))?;
        self.mappings[index] = Mapping::Symbol(alias);
        Ok(self.declarations.define_alias(alias, target, offset)?)
    }

    fn define(&mut self, index: usize, global: &Global) -> Result<()> {
        match global.kind {
            _ if !symbols::is_defined(self.rules, global) => {}
            GlobalKind::Variable { initialiser: Some(contents), .. } => match &*global.name {
                "llvm.used" => self.keep(contents, &[Attribute::Used, Attribute::Retain])?,
                "llvm.compiler.used" => self.keep(contents, &[Attribute::Used])?,
                "llvm.global_ctors" => self.constructors(contents, ".init_array")?,
                "llvm.global_dtors" => self.constructors(contents, ".fini_array")?,
                "llvm.global.annotations" => {}
                name if name.starts_with("llvm.") => {
                    return Err(Error::unsupported("this variable"));
                }
                _ => {
                    let data = self.evaluator.data(index, contents, &self.mappings)?;
                    let symbol = self.mappings[index].symbol()?;
                    self.declarations.describe_data(symbol, &data);
                    self.data.push((symbol, data));
                }
            },
            GlobalKind::Function { body: Some(body), .. } => {
                let function =
                    self.mappings[index].function().or_malformed("a body is of no function")?;
                self.functions.push((index, body, function.0));
            }
            _ => {}
        }
        Ok(())
    }

    fn keep(&mut self, list: ValueId, attributes: &[Attribute]) -> Result<()> {
        for &member in self.evaluator.members(list)? {
            if let Some(global) = self.evaluator.sum(member)?.plus {
                let symbol = self.mappings[global].symbol()?;
                attributes
                    .iter()
                    .try_for_each(|&it| self.declarations.add_attribute(symbol, it))?;
            }
        }
        Ok(())
    }

    /// Each entry is a priority, a function, and a global with whose comdat it comes and goes.
    fn constructors(&mut self, list: ValueId, section: &str) -> Result<()> {
        const USUAL_PRIORITY: i64 = 65535;
        let pointer = self.rules.arch.pointer().bytes();
        for (position, &entry) in self.evaluator.members(list)?.iter().enumerate() {
            let &[priority, function, companion] = self.evaluator.members(entry)? else { continue };
            let Some(function) = self.evaluator.sum(function)?.plus else { continue };
            let name = format!(".L{section}.entry{position}");
            let symbol = self.declarations.declare(&name, Linkage::Local, SymbolKind::Writable)?;
            self.declarations.add_attribute(symbol, Attribute::Used)?;
            match self.evaluator.sum(priority)?.number {
                USUAL_PRIORITY => self.declarations.set_section(symbol, section)?,
                priority => {
                    self.declarations.set_section(symbol, &format!("{section}.{priority:05}"))?
                }
            }
            let companion = self.evaluator.sum(companion)?.plus;
            if let Some(comdat) =
                companion.and_then(|it| self.rules.model.globals[it].comdat.as_ref())
            {
                self.declarations.set_comdat(symbol, comdat)?;
            }
            let mut data = Data::new(vec![0; pointer as usize], pointer);
            data.addresses.push(DataAddress::new(0, self.mappings[function].symbol()?, 0));
            self.data.push((symbol, data));
        }
        Ok(())
    }
}

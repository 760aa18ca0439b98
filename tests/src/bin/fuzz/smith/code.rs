//! A module's function bodies as lists of instructions, each with the types on the stack.

use std::rc::Rc;

use wasm_encoder::{CodeSection, Encode, HeapType, Instruction, RawSection, SectionId};
use wasmparser::{
    BinaryReader, FrameKind, FuncValidator, FunctionBody, ModuleArity, Operator, Parser, Payload,
    ValType, ValidPayload, Validator, ValidatorResources,
};

use crate::Fallible;

/// One instruction.
pub(super) struct Step<'a> {
    pub(super) operator: Operator<'a>,
    pub(super) bytes: &'a [u8],
    /// The types on the stack before it. Dead code may have some that are not known.
    pub(super) stack: Vec<Option<ValType>>,
    /// How many values it takes and gives.
    pub(super) arity: (usize, usize),
    /// The blocks around it, innermost last, each with the position of its first instruction.
    pub(super) frames: Rc<[(FrameKind, usize)]>,
}

pub(super) struct Body<'a> {
    /// The encoded declarations.
    locals: Vec<u8>,
    /// With the parameters.
    local_count: u32,
    pub(super) results: Vec<Option<ValType>>,
    pub(super) steps: Vec<Step<'a>>,
}

/// A module that is valid, without its custom sections.
pub(super) struct Code<'a> {
    /// Their identifiers and contents. The code section has none.
    sections: Vec<(u8, Option<&'a [u8]>)>,
    pub(super) bodies: Vec<Body<'a>>,
    /// For each memory, whether it is 64-bit.
    pub(super) memories: Vec<bool>,
}

impl<'a> Code<'a> {
    pub(super) fn read(binary: &'a [u8]) -> Fallible<Self> {
        let mut code = Self { sections: Vec::new(), bodies: Vec::new(), memories: Vec::new() };
        let mut validator = Validator::new_with_features(wasmparser::WasmFeatures::all());
        for payload in Parser::new(0).parse_all(binary) {
            let payload = payload?;
            if let Some((id, range)) =
                payload.as_section().filter(|&(id, _)| id != SectionId::Custom as u8)
            {
                let is_code = matches!(payload, Payload::CodeSectionStart { .. });
                let contents = &binary[range.start as usize..range.end as usize];
                code.sections.push((id, (!is_code).then_some(contents)));
            }
            if let Payload::MemorySection(memories) = &payload {
                for memory in memories.clone() {
                    code.memories.push(memory?.memory64);
                }
            }
            if let ValidPayload::Func(function, body) = validator.payload(&payload)? {
                let validator = function.into_validator(Default::default());
                code.bodies.push(Body::read(binary, &body, validator)?);
            }
        }
        Ok(code)
    }

    pub(super) fn replace_section(&mut self, id: SectionId, contents: &'a [u8]) {
        for section in self.sections.iter_mut().filter(|section| section.0 == id as u8) {
            section.1 = Some(contents);
        }
    }

    /// The module, with what `write` makes of each body's instructions.
    pub(super) fn rewritten(&self, mut write: impl FnMut(usize, &[Step], &mut Vec<u8>)) -> Vec<u8> {
        let (mut module, mut bodies) = (wasm_encoder::Module::new(), CodeSection::new());
        for (function, body) in self.bodies.iter().enumerate() {
            let mut bytes = body.locals.clone();
            write(function, &body.steps, &mut bytes);
            bodies.raw(&bytes);
        }
        for &(id, contents) in &self.sections {
            match contents {
                Some(data) => module.section(&RawSection { id, data }),
                None => module.section(&bodies),
            };
        }
        module.finish()
    }
}

impl<'a> Body<'a> {
    fn read(
        binary: &'a [u8],
        body: &FunctionBody<'a>,
        mut validator: FuncValidator<ValidatorResources>,
    ) -> Fallible<Self> {
        let between = |start: u64, end: u64| &binary[start as usize..end as usize];
        validator.read_locals(&mut body.get_binary_reader())?;
        let mut reader = body.get_operators_reader()?;
        let locals = between(body.range().start, reader.original_position()).to_vec();
        let ty = validator.type_index_of_function(validator.index());
        let ty = ty.and_then(|ty| validator.sub_type_at(ty)).ok_or("a function has no type")?;
        let results = ty.unwrap_func().results().iter().copied().map(Some).collect();
        let (mut steps, mut stack) = (Vec::new(), Vec::new());
        let mut frames: Rc<[_]> = Rc::new([(FrameKind::Block, 0)]);
        while !reader.eof() {
            let (operator, start) = reader.read_with_offset()?;
            let (taken, given) = operator.operator_arity(&validator).ok_or("it has no arity")?;
            validator.op(start, &operator)?;
            let (before, around) = (stack.clone(), Rc::clone(&frames));
            // Stacks are deep, and what lies below the operands stays as it was.
            let height = validator.operand_stack_height() as usize;
            stack.truncate(height.min(stack.len().saturating_sub(taken as usize)));
            let depths = (0..height - stack.len()).rev();
            stack.extend(depths.map(|depth| validator.get_operand_type(depth).flatten()));
            let nesting = validator.control_stack_height() as usize;
            if nesting != frames.len() || operator == Operator::Else {
                let kept = frames.len().min(nesting - usize::from(operator == Operator::Else));
                let entered = validator.get_control_frame(0).filter(|_| kept < nesting);
                let entered = entered.map(|frame| (frame.kind, steps.len() + 1));
                frames = frames[..kept].iter().copied().chain(entered).collect();
            }
            let (bytes, arity) =
                (between(start, reader.original_position()), (taken as _, given as _));
            steps.push(Step { operator, bytes, stack: before, arity, frames: around });
        }
        Ok(Self { locals, local_count: validator.len_locals(), results, steps })
    }

    /// Declares one more local, and gives its index.
    pub(super) fn add_local(&mut self, ty: ValType) -> Fallible<u32> {
        let (mut reader, mut locals) = (BinaryReader::new(&self.locals, 0), Vec::new());
        (reader.read_var_u32()? + 1).encode(&mut locals);
        locals.extend(&self.locals[reader.current_position()..]);
        1u32.encode(&mut locals);
        let encoded = match ty {
            ValType::I32 => wasm_encoder::ValType::I32,
            ValType::I64 => wasm_encoder::ValType::I64,
            ValType::F32 => wasm_encoder::ValType::F32,
            ValType::F64 => wasm_encoder::ValType::F64,
            ValType::V128 => wasm_encoder::ValType::V128,
            ValType::Ref(_) => return Err("a local for references cannot be added".into()),
        };
        encoded.encode(&mut locals);
        (self.locals, self.local_count) = (locals, self.local_count + 1);
        Ok(self.local_count - 1)
    }
}

/// Writes code that drops some values, and gives constants of these types instead.
pub(super) fn exchange(dropped: usize, given: &[Option<ValType>], bytes: &mut Vec<u8>) {
    (0..dropped).for_each(|_| Instruction::Drop.encode(bytes));
    for ty in given {
        let constant = match ty {
            None | Some(ValType::I32) => Instruction::I32Const(1),
            Some(ValType::I64) => Instruction::I64Const(1),
            Some(ValType::F32) => Instruction::F32Const(1.0.into()),
            Some(ValType::F64) => Instruction::F64Const(1.0.into()),
            Some(ValType::V128) => Instruction::V128Const(1),
            Some(ValType::Ref(ty)) if ty.is_extern_ref() => Instruction::RefNull(HeapType::EXTERN),
            Some(ValType::Ref(_)) => Instruction::RefNull(HeapType::FUNC),
        };
        constant.encode(bytes);
    }
}

//! What an object writer, a linker and a loader must know of a target, as data.

/// The facts of one target's ELF ABI.
#[derive(Clone, Debug)]
pub struct Platform {
    /// The header's `e_machine`.
    pub elf_machine: u16,
    /// The header's `e_flags`.
    pub elf_flags: u32,
    /// The relocation type of a pointer in data.
    pub elf_pointer: u32,
    /// The relocation type of a 32-bit address, as debugging information holds.
    pub elf_absolute32: u32,
    /// The relocation type of a 32-bit offset from the place itself, as `.eh_frame` holds.
    pub elf_relative32: u32,
    /// The relocation type of a thread-local symbol's offset in its module's block, at a pointer's
    /// width, if linkers take one in debugging information.
    pub elf_thread_offset: Option<u32>,
    /// The name, type and contents of the attributes section, if the ABI has one.
    pub elf_attributes: Option<(&'static str, u32, Vec<u8>)>,
    /// The mapping symbols that mark instructions and data among them, if the ABI has them.
    pub mapping_symbols: Option<(&'static str, &'static str)>,
    /// Repeated to fill the gaps between functions. It traps.
    pub padding: &'static [u8],
    /// Code that jumps to the pointer stored just after it, and keeps every argument register.
    /// Its length is a multiple of a pointer's, and it is aligned as one. Empty where a call
    /// reaches all of memory.
    pub veneer: &'static [u8],
    /// How far a direct call reaches either way, where a module can be larger.
    pub call_range: Option<u32>,
    /// The DWARF number of the stack pointer.
    pub dwarf_stack_pointer: u16,
    /// The DWARF column of the return address.
    pub dwarf_return_address: u16,
    /// What a call pushes. On entry the canonical frame address is this far above the stack
    /// pointer; if it is not 0, the return address is just below it.
    pub return_address_bytes: u8,
}

/// The contents of an attributes section, in which one vendor's tags describe the whole file.
pub fn elf_attributes(vendor: &str, tags: &[u8]) -> Vec<u8> {
    const FORMAT_VERSION: u8 = b'A';
    const TAG_FILE: u8 = 1;
    // Each length counts itself, and the file's also counts the tag before it.
    let file = [&[TAG_FILE][..], &(5 + tags.len() as u32).to_le_bytes(), tags].concat();
    let subsection = [vendor.as_bytes(), &[0], &file].concat();
    [&[FORMAT_VERSION][..], &(4 + subsection.len() as u32).to_le_bytes(), &subsection].concat()
}

/// Which address a relocation puts into the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelocClass {
    /// The relocation target's own. It is in the same image.
    Direct,
    /// The relocation target's, or that of a [`Platform::veneer`] to it.
    Call,
    /// That of the relocation target's entry in the global offset table.
    Got,
    /// One for thread-local data, which only a linker can give.
    ThreadLocal,
}

/// How an instruction finds a symbol's address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Addressing {
    /// PC-relative.
    PcRelative,
    /// From the global offset table (GOT).
    Got,
    /// As the thread pointer plus an offset from the GOT.
    InitialExec,
    /// As a second operand, which [`TlsCall::LocalDynamic`] gave, plus the symbol's offset.
    LocalDynamic,
    /// In the thread's block that has this executable's or library's index, as on Windows.
    TlsIndex,
}

/// What a call for the address of thread-local data gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TlsCall {
    /// The symbol's own address.
    GeneralDynamic,
    /// The start of all such data in the symbol's executable or library.
    LocalDynamic,
    /// The symbol's own address, from the function in Mach-O's descriptor of the variable.
    Descriptor,
}

/// One way in which instructions refer to an address.
#[derive(Debug)]
pub struct RelocKind {
    /// Which address they need.
    pub class: RelocClass,
    /// The same as ELF relocations.
    pub elf: &'static [ElfRelocation],
    /// The same as COFF relocations, if the CPU has that format.
    pub coff: &'static [FieldRelocation],
    /// The same as Mach-O relocations, likewise.
    pub mach_o: &'static [FieldRelocation],
    /// Patches the instructions at the start of `code`, which will run at `place`, to refer to
    /// `address`. It overwrites any addend stored there. If the address is out of range, it
    /// changes nothing and gives false.
    pub patch: fn(code: &mut [u8], place: u64, address: u64) -> bool,
}

impl RelocKind {
    /// One that only ELF has.
    pub const fn new(
        class: RelocClass,
        elf: &'static [ElfRelocation],
        patch: fn(&mut [u8], u64, u64) -> bool,
    ) -> Self {
        Self { class, elf, coff: &[], mach_o: &[], patch }
    }

    /// One for thread-local data. Only a linker patches it.
    pub const fn thread_local(elf: &'static [ElfRelocation]) -> Self {
        Self::new(RelocClass::ThreadLocal, elf, |_, _, _| false)
    }

    /// The same, with its COFF relocations.
    pub const fn in_coff(self, coff: &'static [FieldRelocation]) -> Self {
        Self { coff, ..self }
    }

    /// The same, with its Mach-O relocations.
    pub const fn in_mach_o(self, mach_o: &'static [FieldRelocation]) -> Self {
        Self { mach_o, ..self }
    }
}

/// One COFF or Mach-O relocation of a [`RelocKind`]. It is on 32 bits, and names the relocation target.
#[derive(Clone, Copy, Debug)]
pub struct FieldRelocation {
    /// Its distance from [`Relocation::offset`](crate::Relocation::offset).
    pub offset: u8,
    /// Its type.
    pub kind: u8,
    /// Its addend, counted as ELF would.
    pub addend: i8,
    /// Whether it is PC-relative.
    pub is_relative: bool,
}

/// One ELF relocation of a [`RelocKind`].
#[derive(Clone, Copy, Debug)]
pub struct ElfRelocation {
    /// Its distance from [`Relocation::offset`](crate::Relocation::offset).
    pub offset: u8,
    /// Its `r_type`.
    pub kind: u32,
    /// Its addend. It is 0 where the ABI keeps addends in the code: the encoder has put it there.
    pub addend: i8,
    /// The symbol that it names.
    pub symbol: ElfSymbol,
}

impl ElfRelocation {
    /// One that names the relocation target, and has no addend.
    pub const fn at(offset: u8, kind: u32) -> Self {
        Self { offset, kind, addend: 0, symbol: ElfSymbol::RelocTarget }
    }
}

/// The symbol that an ELF relocation names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ElfSymbol {
    /// The relocation target.
    RelocTarget,
    /// A local label at [`Relocation::offset`](crate::Relocation::offset).
    Place,
    /// `_GLOBAL_OFFSET_TABLE_`.
    Got,
}

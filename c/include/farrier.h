/* farrier's C interface. Its manual is docs/c.md, and docs/ir.md says what the IR means.
 *
 * This file is generated from the crate farrier-c.
 *
 * Objects are pointers, and `farrier_free` frees them. What a module or a builder owns is a number
 * that is never 0, and needs no freeing. In a struct, 0 or null gives a field its default. Strings
 * are UTF-8. Arguments are copied, and any thread may call any function.
 *
 * An enumerator's number is the CRC-32 of its name, shifted right by one bit. */

#ifndef FARRIER_H
#define FARRIER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define FARRIER_VERSION "0.1.0"

// A function or data object of a module.
typedef uint64_t farrier_symbol;

// How a function of a module is called.
typedef uint64_t farrier_signature;

// The layout of a C object, for passing it by value.
typedef uint64_t farrier_aggregate;

// A source file of a module.
typedef uint64_t farrier_file;

// A type, scope or variable in a module's debug information.
typedef uint64_t farrier_entry;

// An instruction, a block parameter or a constant of a builder.
typedef uint64_t farrier_value;

// A basic block of a builder.
typedef uint64_t farrier_block;

// A mutable variable of a builder.
typedef uint64_t farrier_variable;

// A piece of the stack frame of a builder's function.
typedef uint64_t farrier_slot;

// A call that the front end has inlined into a builder's function.
typedef uint64_t farrier_inlined;

// What kind of thing has gone wrong.
typedef uint32_t farrier_error_kind;
enum {
    // A null pointer, a wrong handle or enumerator, or a call that cannot be made then.
    FARRIER_ERROR_MISUSE = 0x7eafdb3d,
    // An input, a pipeline, a target or IR that is malformed.
    FARRIER_ERROR_INVALID = 0x10c3b6aa,
    // Something that farrier or this CPU lacks, or that is past a limit.
    FARRIER_ERROR_UNSUPPORTED = 0x073e6357,
    // A symbol that is not defined, or is defined twice.
    FARRIER_ERROR_LINK = 0x27d46e21,
    // The system has refused pages, threads or a file.
    FARRIER_ERROR_SYSTEM = 0x5bf10ae0,
    // A bug in farrier.
    FARRIER_ERROR_INTERNAL = 0x58fc9a88,
};

// What a module is read from.
typedef uint32_t farrier_input;
enum {
    // farrier's IR, as text.
    FARRIER_INPUT_IR = 0x077959c4,
    // LLVM IR, as bitcode or text.
    FARRIER_INPUT_LLVM = 0x1280aae7,
    // WebAssembly, as a binary or text.
    FARRIER_INPUT_WASM = 0x6bdb7123,
};

// What a module is written as.
typedef uint32_t farrier_output;
enum {
    // A relocatable object.
    FARRIER_OUTPUT_OBJECT = 0x06f0c61b,
    // IR text, before any pass.
    FARRIER_OUTPUT_IR = 0x0cdfbea5,
    // IR text, after the module and function passes.
    FARRIER_OUTPUT_OPTIMISED_IR = 0x26ddb0a0,
};

// The type of a value. That of addresses is `farrier_pointer_type`.
typedef uint32_t farrier_type;
enum {
    FARRIER_TYPE_I8 = 0x2caea4a9,
    FARRIER_TYPE_I16 = 0x24a35666,
    FARRIER_TYPE_I32 = 0x3e0e852b,
    FARRIER_TYPE_I64 = 0x7404ad93,
    FARRIER_TYPE_I128 = 0x067bad10,
    FARRIER_TYPE_F32 = 0x3ba0a6b5,
    FARRIER_TYPE_F64 = 0x71aa8e0d,
    FARRIER_TYPE_V128 = 0x02468ef4,
};

// How a vector operation divides its 128 bits.
typedef uint32_t farrier_shape;
enum {
    FARRIER_SHAPE_I8X16 = 0x602d1207,
    FARRIER_SHAPE_I16X8 = 0x564e3823,
    FARRIER_SHAPE_I32X4 = 0x04152e1d,
    FARRIER_SHAPE_I64X2 = 0x690d3ac7,
    FARRIER_SHAPE_F32X4 = 0x453d65f5,
    FARRIER_SHAPE_F64X2 = 0x2825712f,
};

// A calling convention.
typedef uint32_t farrier_convention;
enum {
    FARRIER_CONVENTION_C = 0x4b4adec7,
    FARRIER_CONVENTION_FAST = 0x3f985f5c,
};

// The signedness of a C integer.
typedef uint32_t farrier_extension;
enum {
    FARRIER_EXTENSION_NONE = 0x4b58df98,
    FARRIER_EXTENSION_ZEXT = 0x193ab785,
    FARRIER_EXTENSION_SEXT = 0x27be9040,
};

// Who defines a symbol, and who sees it.
typedef uint32_t farrier_linkage;
enum {
    FARRIER_LINKAGE_IMPORT = 0x772ebcce,
    FARRIER_LINKAGE_LOCAL = 0x223bc527,
    FARRIER_LINKAGE_HIDDEN = 0x7da72f1e,
    FARRIER_LINKAGE_EXPORT = 0x18cfd08a,
    FARRIER_LINKAGE_WEAK = 0x1250c969,
};

// What kind of data a symbol names.
typedef uint32_t farrier_data_kind;
enum {
    // It is never written.
    FARRIER_DATA_READONLY = 0x652ed214,
    // It may be written.
    FARRIER_DATA_WRITABLE = 0x28d9e7fd,
    // Each thread has its own copy.
    FARRIER_DATA_THREAD_LOCAL = 0x097d94ad,
};

// A fact about a symbol that its kind and linkage do not tell.
typedef uint32_t farrier_attribute;
enum {
    FARRIER_ATTRIBUTE_RETURNS_TWICE = 0x0e55600e,
    FARRIER_ATTRIBUTE_INITIAL_EXEC = 0x1c0f0547,
    FARRIER_ATTRIBUTE_HIDDEN = 0x71b820b0,
    FARRIER_ATTRIBUTE_PROTECTED = 0x2e44f352,
    FARRIER_ATTRIBUTE_WEAK_IMPORT = 0x618bf859,
    FARRIER_ATTRIBUTE_DSO_LOCAL = 0x1fe81047,
    FARRIER_ATTRIBUTE_COMMON = 0x4760ec46,
    FARRIER_ATTRIBUTE_ODR = 0x15a27ac9,
    FARRIER_ATTRIBUTE_DISCARDABLE = 0x59400445,
    FARRIER_ATTRIBUTE_INLINE_ONLY = 0x3d8f7cee,
    FARRIER_ATTRIBUTE_USED = 0x74e8354b,
    FARRIER_ATTRIBUTE_RETAIN = 0x3f552bf2,
    FARRIER_ATTRIBUTE_INTERPOSABLE = 0x2a4dee60,
    FARRIER_ATTRIBUTE_ALWAYS_INLINE = 0x2825b397,
    FARRIER_ATTRIBUTE_NEVER_INLINE = 0x39dffba7,
    FARRIER_ATTRIBUTE_NO_RETURN = 0x23f4267b,
    FARRIER_ATTRIBUTE_NO_UNWIND = 0x160b0673,
    FARRIER_ATTRIBUTE_NO_WRITE = 0x6f78ce3a,
    FARRIER_ATTRIBUTE_COLD = 0x2c2e41c4,
    FARRIER_ATTRIBUTE_FRAME_POINTER = 0x62ea7f7c,
    FARRIER_ATTRIBUTE_STACK_PROTECTOR = 0x2d8c1fce,
    FARRIER_ATTRIBUTE_SLOT_PROTECTOR = 0x1f38498d,
    FARRIER_ATTRIBUTE_WRAPS = 0x529cb961,
    FARRIER_ATTRIBUTE_NO_SIBLING_CALLS = 0x530c44a8,
    FARRIER_ATTRIBUTE_DLL_IMPORT = 0x7fd9d329,
    FARRIER_ATTRIBUTE_DLL_EXPORT = 0x1038bf6d,
};

// An operation. Its operands are `x`, `y` and `z`.
typedef uint32_t farrier_opcode;
enum {
    // Wrapping addition.
    FARRIER_OP_IADD = 0x14d41af3,
    // Wrapping subtraction.
    FARRIER_OP_ISUB = 0x4658626e,
    // Wrapping multiplication.
    FARRIER_OP_IMUL = 0x3ed833d0,
    // The upper half of the unsigned product.
    FARRIER_OP_UMULHI = 0x3353f462,
    // The upper half of the signed product.
    FARRIER_OP_SMULHI = 0x587f05ec,
    // Bitwise and.
    FARRIER_OP_AND = 0x7b8ea136,
    // Bitwise or.
    FARRIER_OP_OR = 0x7d7e981b,
    // Bitwise exclusive or.
    FARRIER_OP_XOR = 0x0492af41,
    // Unsigned division. A zero divisor is the first trap, or unchecked.
    FARRIER_OP_UDIV = 0x39dd8817,
    // Unsigned remainder. A zero divisor is the first trap, or unchecked.
    FARRIER_OP_UREM = 0x26e02486,
    // Signed division, toward zero. A zero divisor is the first trap and MIN / -1 the second, or unchecked.
    FARRIER_OP_SDIV = 0x2b6827f9,
    // Signed remainder, with the dividend's sign. MIN % -1 is 0. A zero divisor is the first trap, or unchecked.
    FARRIER_OP_SREM = 0x34558b68,
    // Shift left, by the count modulo the width.
    FARRIER_OP_SHL = 0x581f0d63,
    // Shift right with zeros, by the count modulo the width.
    FARRIER_OP_USHR = 0x3a522841,
    // Shift right with the sign, by the count modulo the width.
    FARRIER_OP_SSHR = 0x28e787af,
    // Rotate left.
    FARRIER_OP_ROTL = 0x701ba908,
    // Rotate right.
    FARRIER_OP_ROTR = 0x0d1c37b9,
    // Funnel shift: `x` shifted left by `z` modulo the width, filled from the top of `y`.
    FARRIER_OP_FSHL = 0x6603cac8,
    // Funnel shift: `x` shifted right by `z` modulo the width, filled from the bottom of `y`.
    FARRIER_OP_FSHR = 0x1b045479,
    // Wrapping negation.
    FARRIER_OP_INEG = 0x51730910,
    // The number of leading zeros; the width for 0.
    FARRIER_OP_CLZ = 0x1e5064f1,
    // The number of trailing zeros; the width for 0.
    FARRIER_OP_CTZ = 0x5f5da8dd,
    // The number of set bits.
    FARRIER_OP_POPCNT = 0x22ba2b23,
    // The bytes in reverse order.
    FARRIER_OP_BSWAP = 0x34fc937f,
    // 1 if the condition holds between two integers, else 0.
    FARRIER_OP_ICMP = 0x709a475e,
    // 1 if the unsigned sum does not fit, else 0.
    FARRIER_OP_UADD_OVERFLOWS = 0x657fc2f4,
    // 1 if the signed sum does not fit, else 0.
    FARRIER_OP_SADD_OVERFLOWS = 0x191ee72f,
    // 1 if the signed difference does not fit, else 0.
    FARRIER_OP_SSUB_OVERFLOWS = 0x4cb75b0f,
    // 1 if the unsigned product does not fit, else 0.
    FARRIER_OP_UMUL_OVERFLOWS = 0x3e9dbe62,
    // 1 if the signed product does not fit, else 0.
    FARRIER_OP_SMUL_OVERFLOWS = 0x42fc9bb9,
    // The second operand if the first is not 0, else the third.
    FARRIER_OP_SELECT = 0x115e6b48,
    // Float addition.
    FARRIER_OP_FADD = 0x38e592d8,
    // Float subtraction.
    FARRIER_OP_FSUB = 0x6a69ea45,
    // Float multiplication.
    FARRIER_OP_FMUL = 0x12e9bbfb,
    // Float division.
    FARRIER_OP_FDIV = 0x188bf42f,
    // The exact remainder, with the sign of `x`, as C's `fmod`.
    FARRIER_OP_FREM = 0x07b658be,
    // The lesser float, with -0 below +0; NaN if either is.
    FARRIER_OP_FMIN = 0x16d525c3,
    // The greater float, with -0 below +0; NaN if either is.
    FARRIER_OP_FMAX = 0x08d3ba6f,
    // The bits of `x` with the sign of `y`.
    FARRIER_OP_FCOPYSIGN = 0x593f52a2,
    // `x * y + z`, rounded once.
    FARRIER_OP_FMA = 0x548af9d2,
    // Flips the sign bit.
    FARRIER_OP_FNEG = 0x7d42813b,
    // Clears the sign bit.
    FARRIER_OP_FABS = 0x522103f8,
    // Square root.
    FARRIER_OP_FSQRT = 0x7f3b3c83,
    // Rounds up to a whole number.
    FARRIER_OP_FCEIL = 0x078d3b7c,
    // Rounds down to a whole number.
    FARRIER_OP_FFLOOR = 0x3f232843,
    // Rounds toward zero to a whole number.
    FARRIER_OP_FTRUNC = 0x5b5d41ee,
    // Rounds to the nearest whole number, ties to even.
    FARRIER_OP_FNEAREST = 0x55188141,
    // 1 if the condition holds between two floats, else 0.
    FARRIER_OP_FCMP = 0x5cabcf75,
    // Widens with zeros.
    FARRIER_OP_UEXT = 0x67d71c12,
    // Widens with the sign.
    FARRIER_OP_SEXT = 0x7562b3fc,
    // The low bits, as a narrower integer.
    FARRIER_OP_TRUNC = 0x1f23d563,
    // The upper half, as the integer of half the width: a shift right and a `trunc`.
    FARRIER_OP_HIGH = 0x5ece0e69,
    // The integer of twice the width, from its lower and upper halves, as LLVM's `BUILD_PAIR`.
    FARRIER_OP_CONCAT = 0x7bb40d08,
    // The same bits as another type of the same size.
    FARRIER_OP_BITCAST = 0x5b3df9a9,
    // An `f32` as an `f64`, or an `f64` rounded to an `f32`.
    FARRIER_OP_FCONVERT = 0x3f2a38f1,
    // A signed integer, rounded to the nearest float.
    FARRIER_OP_SITOF = 0x31e604d8,
    // An unsigned integer, rounded to the nearest float.
    FARRIER_OP_UITOF = 0x76467e08,
    // A float as a signed integer, toward zero. NaN is the first trap and a result out of range the second, or unchecked.
    FARRIER_OP_FTOSI = 0x0782492e,
    // A float as an unsigned integer, toward zero. NaN is the first trap and a result out of range the second, or unchecked.
    FARRIER_OP_FTOUI = 0x2caf1aed,
    // A float as a signed integer, toward zero and clamped to the range. NaN gives 0.
    FARRIER_OP_FTOSI_SAT = 0x6915dfdc,
    // A float as an unsigned integer, toward zero and clamped to the range. NaN gives 0.
    FARRIER_OP_FTOUI_SAT = 0x02392e52,
    // The address of a function or data object; for thread-local data, this thread's copy.
    FARRIER_OP_SYMBOL_ADDR = 0x5ac6184a,
    // The address of a stack slot.
    FARRIER_OP_SLOT_ADDR = 0x2a1e0255,
    // Where this function returns to. Once it is inlined, where its caller does.
    FARRIER_OP_RETURN_ADDRESS = 0x398e608d,
    // The address of this function's frame, which then has a frame pointer. Once it is inlined, of its caller's.
    FARRIER_OP_FRAME_ADDRESS = 0x23a2740a,
    // Reads memory, and widens it with zeros.
    FARRIER_OP_LOAD = 0x34cf8e4d,
    // Reads less memory than the type holds, and widens it with the sign. It is never atomic.
    FARRIER_OP_LOAD_SIGNED = 0x1ed20d8e,
    // Writes the low bytes of a value.
    FARRIER_OP_STORE = 0x5bd4fbe2,
    // Adds to memory atomically. The result is the old value, widened with zeros.
    FARRIER_OP_ATOMIC_ADD = 0x30f2b089,
    // Subtracts from memory atomically, and gives the old value.
    FARRIER_OP_ATOMIC_SUB = 0x627ec814,
    // Ands into memory atomically, and gives the old value.
    FARRIER_OP_ATOMIC_AND = 0x4d8544cc,
    // Ors into memory atomically, and gives the old value.
    FARRIER_OP_ATOMIC_OR = 0x75d19431,
    // Exclusive-ors into memory atomically, and gives the old value.
    FARRIER_OP_ATOMIC_XOR = 0x32994abb,
    // Writes memory atomically, and gives the old value.
    FARRIER_OP_ATOMIC_SWAP = 0x5258b65f,
    // Atomically writes the third operand if memory equals the low bytes of the second, and gives the old value.
    FARRIER_OP_ATOMIC_CAS = 0x4e62e27f,
    // Orders accesses for other threads, as C's `atomic_thread_fence`.
    FARRIER_OP_FENCE = 0x528bcb75,
    // Takes no code, but may read and write any memory that a call could, so no access crosses it.
    FARRIER_OP_COMPILER_FENCE = 0x3a58bf6f,
    // The bytes from an address to the end of its slot or data object, if that shows once the passes have run; else all ones.
    FARRIER_OP_OBJECT_SIZE = 0x16fa9245,
    // Hints that the memory at an address will be needed soon. Any address will do.
    FARRIER_OP_PREFETCH = 0x46297c7d,
    // On x86 alone, an operation on 80-bit floats in memory. The addresses are of the result and of two operands.
    FARRIER_OP_X87 = 0x2a419232,
    // Copies bytes: to, from, count. The two ranges may overlap.
    FARRIER_OP_MEM_COPY = 0x3b38bdf9,
    // Fills bytes: to, the byte, count.
    FARRIER_OP_MEM_FILL = 0x67442762,
    // Takes this many bytes of stack, aligned to 16, until a return or `stack_restore`.
    FARRIER_OP_STACK_ALLOC = 0x5886229b,
    // An opaque mark of the stack's depth.
    FARRIER_OP_STACK_SAVE = 0x557b3eee,
    // Frees what `stack_alloc` took since the mark.
    FARRIER_OP_STACK_RESTORE = 0x2ee1f9b1,
    // Writes the platform's `va_list` of this function's variadic arguments: at most 32 bytes, aligned as a pointer. Copying them copies the list.
    FARRIER_OP_VA_START = 0x51eb300f,
    // Takes the next argument from a list: an `i32` or wider.
    FARRIER_OP_VA_ARG = 0x0a99e9c0,
    // `va_arg` for a struct: takes the next argument from a list, and gives its address, which lasts as a call's result does.
    FARRIER_OP_VA_STRUCT = 0x38e7e5cb,
    // A `va_list` as an argument: what to pass to a C function such as `vprintf`, after which the list is used up.
    FARRIER_OP_VA_PASS = 0x3150ca90,
    // A scalar in every lane.
    FARRIER_OP_SPLAT = 0x18e95fd5,
    // One lane, widened with zeros.
    FARRIER_OP_EXTRACT = 0x0c989f24,
    // One lane, widened with the sign.
    FARRIER_OP_EXTRACT_SIGNED = 0x77da1613,
    // The vector with one lane replaced.
    FARRIER_OP_INSERT = 0x56415152,
    // Bitwise not.
    FARRIER_OP_VNOT = 0x6a66fe5e,
    // Bitwise and.
    FARRIER_OP_VAND = 0x6d9ecd52,
    // Bitwise or.
    FARRIER_OP_VOR = 0x01ddb9c4,
    // Bitwise exclusive or.
    FARRIER_OP_VXOR = 0x1282c325,
    // The bits of `x` that are clear in `y`.
    FARRIER_OP_VANDNOT = 0x498ab20c,
    // The bytes of `x` that the bytes of `y` number; 0 for a number above 15.
    FARRIER_OP_SWIZZLE = 0x267b170c,
    // The bits of `y` where `x` is set, and of `z` elsewhere.
    FARRIER_OP_BITSELECT = 0x5030d525,
    // The bytes of `x` (0 to 15) and `y` (16 to 31) that the bytes of the constant `z` number.
    FARRIER_OP_SHUFFLE = 0x0a4aab73,
    // 1 if any bit is set, else 0.
    FARRIER_OP_ANY_TRUE = 0x05ec46e2,
    // 1 if no lane is 0, else 0.
    FARRIER_OP_ALL_TRUE = 0x67ae07e2,
    // The sign bit of each lane, lane 0 lowest.
    FARRIER_OP_BITMASK = 0x6dd644ca,
    // All ones in each lane where the condition holds, else zeros.
    FARRIER_OP_VICMP = 0x3a53f273,
    // All ones in each lane where the condition holds, else zeros.
    FARRIER_OP_VFCMP = 0x16627a58,
    // `shl` of each lane by one count.
    FARRIER_OP_VSHL = 0x4e0f6107,
    // `ushr` of each lane by one count.
    FARRIER_OP_VUSHR = 0x709b9d6c,
    // `sshr` of each lane by one count.
    FARRIER_OP_VSSHR = 0x622e3282,
    // `iadd` of each lane.
    FARRIER_OP_VIADD = 0x5e1dafde,
    // `isub` of each lane.
    FARRIER_OP_VISUB = 0x0c91d743,
    // `imul` of each lane.
    FARRIER_OP_VIMUL = 0x741186fd,
    // Signed saturating addition.
    FARRIER_OP_VSADD_SAT = 0x61293c8f,
    // Unsigned saturating addition.
    FARRIER_OP_VUADD_SAT = 0x021eb84c,
    // Signed saturating subtraction.
    FARRIER_OP_VSSUB_SAT = 0x3aece833,
    // Unsigned saturating subtraction.
    FARRIER_OP_VUSUB_SAT = 0x59db6cf0,
    // Signed minimum.
    FARRIER_OP_VSMIN = 0x6fff4338,
    // Unsigned minimum.
    FARRIER_OP_VUMIN = 0x7d4aecd6,
    // Signed maximum.
    FARRIER_OP_VSMAX = 0x71f9dc94,
    // Unsigned maximum.
    FARRIER_OP_VUMAX = 0x634c737a,
    // Unsigned average, rounded up.
    FARRIER_OP_VUAVG = 0x2384cb79,
    // Signed `(x * y + 0x4000) >> 15`, saturating.
    FARRIER_OP_VQ15MUL = 0x4ce28558,
    // Sums of adjacent signed products of lanes half as wide.
    FARRIER_OP_VDOT = 0x6cad3cb5,
    // The signed lanes, twice as wide, of `x` and then `y`, clamped to the signed range.
    FARRIER_OP_VSNARROW = 0x6e29c3bb,
    // The signed lanes, twice as wide, of `x` and then `y`, clamped to the unsigned range.
    FARRIER_OP_VUNARROW = 0x5fc1d926,
    // `fadd` of each lane.
    FARRIER_OP_VFADD = 0x722c27f5,
    // `fsub` of each lane.
    FARRIER_OP_VFSUB = 0x20a05f68,
    // `fmul` of each lane.
    FARRIER_OP_VFMUL = 0x58200ed6,
    // `fdiv` of each lane.
    FARRIER_OP_VFDIV = 0x52424102,
    // `fmin` of each lane.
    FARRIER_OP_VFMIN = 0x5c1c90ee,
    // `fmax` of each lane.
    FARRIER_OP_VFMAX = 0x421a0f42,
    // `y` in each lane where `y < x`, else `x`.
    FARRIER_OP_VFPMIN = 0x13404ace,
    // `y` in each lane where `x < y`, else `x`.
    FARRIER_OP_VFPMAX = 0x0d46d562,
    // Wrapping negation.
    FARRIER_OP_VINEG = 0x1bbabc3d,
    // Wrapping absolute value.
    FARRIER_OP_VIABS = 0x34d93efe,
    // `popcnt` of each lane.
    FARRIER_OP_VPOPCNT = 0x5423ff26,
    // The lower half of the lanes half as wide, widened with the sign.
    FARRIER_OP_VSEXT_LOW = 0x190cc80b,
    // The upper half of the lanes half as wide, widened with the sign.
    FARRIER_OP_VSEXT_HIGH = 0x4fe739ad,
    // The lower half of the lanes half as wide, widened with zeros.
    FARRIER_OP_VUEXT_LOW = 0x7a3b4cc8,
    // The upper half of the lanes half as wide, widened with zeros.
    FARRIER_OP_VUEXT_HIGH = 0x766a0568,
    // Sums of adjacent signed lanes half as wide.
    FARRIER_OP_VSADD_PAIRS = 0x4af829c0,
    // Sums of adjacent unsigned lanes half as wide.
    FARRIER_OP_VUADD_PAIRS = 0x4c7711e3,
    // `fneg` of each lane.
    FARRIER_OP_VFNEG = 0x378b3416,
    // `fabs` of each lane.
    FARRIER_OP_VFABS = 0x18e8b6d5,
    // `fsqrt` of each lane.
    FARRIER_OP_VFSQRT = 0x3aaea943,
    // `fceil` of each lane.
    FARRIER_OP_VFCEIL = 0x4218aebc,
    // `ffloor` of each lane.
    FARRIER_OP_VFFLOOR = 0x49bafc46,
    // `ftrunc` of each lane.
    FARRIER_OP_VFTRUNC = 0x2dc495eb,
    // `fnearest` of each lane.
    FARRIER_OP_VFNEAREST = 0x48e40ed0,
    // The low two lanes of the other float shape, converted to this one. Further lanes are 0.
    FARRIER_OP_VFCONVERT = 0x22d6b760,
    // `sitof` of as many low `i32` lanes as the shape has.
    FARRIER_OP_VSITOF = 0x74739118,
    // `uitof` of as many low `i32` lanes as the shape has.
    FARRIER_OP_VUITOF = 0x33d3ebc8,
    // `ftosi_sat` of each lane, to the low `i32` lanes. Further lanes are 0.
    FARRIER_OP_VFTOSI_SAT = 0x03b803a1,
    // `ftoui_sat` of each lane, to the low `i32` lanes. Further lanes are 0.
    FARRIER_OP_VFTOUI_SAT = 0x6894f22f,
    // Traps if the operand is not 0.
    FARRIER_OP_TRAP_IF = 0x327226ca,
    // Calls a function.
    FARRIER_OP_CALL = 0x400bebdc,
    // Calls the address in the first operand.
    FARRIER_OP_CALL_INDIRECT = 0x2e7fc0ed,
    // The exception that has just landed. No call may have run since.
    FARRIER_OP_LANDING_EXCEPTION = 0x5933db11,
    // Tells which clause took the exception that has just landed. No call may have run since.
    FARRIER_OP_LANDING_SELECTOR = 0x77d61f44,
    // Makes an exception and a selector those that have just landed, for a jump to a landing pad.
    FARRIER_OP_SET_LANDING = 0x0b80aca9,
    // The selector, in this function, of an exception that a clause caught as this type.
    FARRIER_OP_TYPE_SELECTOR = 0x58976136,
    // Takes its one edge.
    FARRIER_OP_JUMP = 0x75957f48,
    // Takes the first edge if the operand is not 0, else the second.
    FARRIER_OP_BRANCH = 0x696413a7,
    // Takes the edge of the case that equals the operand, else the first. The operand has 64 bits at most.
    FARRIER_OP_SWITCH = 0x0353bba4,
    // Follows a call. Takes the first edge if that returned, and the second with an exception that a clause takes.
    FARRIER_OP_CHECK_UNWIND = 0x0c8d94ef,
    // Goes on unwinding into the caller, with an exception and its selector.
    FARRIER_OP_RESUME = 0x04c7f678,
    // Returns from the function.
    FARRIER_OP_RET = 0x0b9f4b75,
    // Frees this frame and calls a function. Both are `fast` with the same results, or `c` with the same signature or with arguments in registers.
    FARRIER_OP_TAIL_CALL = 0x5c8cba3a,
    // A tail call to the address in the first operand.
    FARRIER_OP_TAIL_CALL_INDIRECT = 0x2ac25e68,
    // Traps.
    FARRIER_OP_TRAP = 0x790b43da,
    // Reaching it is undefined behaviour.
    FARRIER_OP_UNREACHABLE = 0x6eec8acc,
};

// How to compare two integers.
typedef uint32_t farrier_int_cond;
enum {
    FARRIER_ICMP_EQ = 0x4d3afbe7,
    FARRIER_ICMP_NE = 0x31adfd3c,
    FARRIER_ICMP_SLT = 0x294131b4,
    FARRIER_ICMP_SLE = 0x1c1921cd,
    FARRIER_ICMP_SGT = 0x58bb5d51,
    FARRIER_ICMP_SGE = 0x6de34d28,
    FARRIER_ICMP_ULT = 0x2b078fed,
    FARRIER_ICMP_ULE = 0x1e5f9f94,
    FARRIER_ICMP_UGT = 0x5afde308,
    FARRIER_ICMP_UGE = 0x6fa5f371,
};

// How to compare two floats.
typedef uint32_t farrier_float_cond;
enum {
    FARRIER_FCMP_EQ = 0x361ec393,
    FARRIER_FCMP_NE = 0x4a89c548,
    FARRIER_FCMP_LT = 0x66cae470,
    FARRIER_FCMP_LE = 0x5392f409,
    FARRIER_FCMP_GT = 0x17308895,
    FARRIER_FCMP_GE = 0x226898ec,
    FARRIER_FCMP_ORD = 0x2bb40235,
    FARRIER_FCMP_UNO = 0x1bbe530c,
    FARRIER_FCMP_ONE = 0x630c34d0,
    FARRIER_FCMP_UEQ = 0x1743a158,
    FARRIER_FCMP_ULT = 0x479786bb,
    FARRIER_FCMP_ULE = 0x72cf96c2,
    FARRIER_FCMP_UGT = 0x366dea5e,
    FARRIER_FCMP_UGE = 0x0335fa27,
};

// How freely a memory access may be moved, merged or removed.
typedef uint32_t farrier_access_kind;
enum {
    FARRIER_ACCESS_PLAIN = 0x6816d2fc,
    FARRIER_ACCESS_READONLY = 0x38eba3cd,
    FARRIER_ACCESS_VOLATILE = 0x59e2886a,
    FARRIER_ACCESS_ATOMIC = 0x5f76763c,
};

// What an atomic access or a fence orders, as in C11.
typedef uint32_t farrier_order;
enum {
    FARRIER_ORDER_RELAXED = 0x6c36b323,
    FARRIER_ORDER_ACQUIRE = 0x3834f6da,
    FARRIER_ORDER_RELEASE = 0x17b3f657,
    FARRIER_ORDER_ACQ_REL = 0x39fc3eb9,
    FARRIER_ORDER_SEQ_CST = 0x23f87ba7,
};

// What `FARRIER_OP_X87` does.
typedef uint32_t farrier_x87_op;
enum {
    FARRIER_X87_ADD = 0x59a3172f,
    FARRIER_X87_SUB = 0x0b2f6fb2,
    FARRIER_X87_MUL = 0x73af3e0c,
    FARRIER_X87_DIV = 0x79cd71d8,
    FARRIER_X87_SQRT = 0x5c831db9,
    FARRIER_X87_COMPARE = 0x584a2058,
    FARRIER_X87_FROM_F32 = 0x4c6cb6f1,
    FARRIER_X87_FROM_F64 = 0x06669e49,
    FARRIER_X87_FROM_I64 = 0x03c8bdd7,
    FARRIER_X87_TO_F32 = 0x73b0f560,
    FARRIER_X87_TO_F64 = 0x39baddd8,
    FARRIER_X87_TO_I64 = 0x3c14fe46,
};

// Which exceptions enter a landing pad.
typedef uint32_t farrier_clause_kind;
enum {
    // Exceptions of its one type.
    FARRIER_CLAUSE_CATCH = 0x6fcf76d9,
    // All exceptions.
    FARRIER_CLAUSE_CATCH_ALL = 0x079dc3cf,
    // Those of none of its types.
    FARRIER_CLAUSE_FILTER = 0x15807ed1,
    // Those that no other clause takes, and that a caller will catch.
    FARRIER_CLAUSE_CLEANUP = 0x55563f57,
};

// What a debug entry describes: DWARF's `DW_TAG_` of this name.
typedef uint32_t farrier_tag;
enum {
    FARRIER_TAG_COMPILE_UNIT = 0x7db01714,
    FARRIER_TAG_NAMESPACE = 0x69d3bb07,
    FARRIER_TAG_SUBPROGRAM = 0x785b2867,
    FARRIER_TAG_LEXICAL_BLOCK = 0x2d3668c4,
    FARRIER_TAG_VARIABLE = 0x2fdce053,
    FARRIER_TAG_FORMAL_PARAMETER = 0x63b51a2c,
    FARRIER_TAG_UNSPECIFIED_PARAMETERS = 0x53270e08,
    FARRIER_TAG_BASE_TYPE = 0x1d9d55c2,
    FARRIER_TAG_UNSPECIFIED_TYPE = 0x6ad2359e,
    FARRIER_TAG_POINTER_TYPE = 0x68cf9066,
    FARRIER_TAG_REFERENCE_TYPE = 0x3848b12d,
    FARRIER_TAG_RVALUE_REFERENCE_TYPE = 0x09888bdc,
    FARRIER_TAG_PTR_TO_MEMBER_TYPE = 0x54a0b193,
    FARRIER_TAG_CONST_TYPE = 0x16f9ef1b,
    FARRIER_TAG_VOLATILE_TYPE = 0x0ce9c226,
    FARRIER_TAG_RESTRICT_TYPE = 0x41065223,
    FARRIER_TAG_ATOMIC_TYPE = 0x16c461f4,
    FARRIER_TAG_TYPEDEF = 0x29388fb7,
    FARRIER_TAG_SUBROUTINE_TYPE = 0x5c3dabdf,
    FARRIER_TAG_ARRAY_TYPE = 0x09a108b8,
    FARRIER_TAG_SUBRANGE_TYPE = 0x4954bcf9,
    FARRIER_TAG_ENUMERATION_TYPE = 0x618c4ac8,
    FARRIER_TAG_ENUMERATOR = 0x18156d7a,
    FARRIER_TAG_STRUCTURE_TYPE = 0x5b24746c,
    FARRIER_TAG_CLASS_TYPE = 0x682de073,
    FARRIER_TAG_UNION_TYPE = 0x0c6772c2,
    FARRIER_TAG_MEMBER = 0x555516a1,
    FARRIER_TAG_INHERITANCE = 0x5e48663c,
    FARRIER_TAG_VARIANT_PART = 0x79178b5d,
    FARRIER_TAG_VARIANT = 0x067d8400,
    FARRIER_TAG_TEMPLATE_TYPE_PARAMETER = 0x4af69553,
    FARRIER_TAG_TEMPLATE_VALUE_PARAMETER = 0x6a89d96c,
    FARRIER_TAG_IMPORTED_MODULE = 0x6830dc0e,
    FARRIER_TAG_IMPORTED_DECLARATION = 0x6f8aaacd,
};

// A property of a debug entry: DWARF's `DW_AT_` of this name, or from `SYMBOL` on farrier's own.
typedef uint32_t farrier_key;
enum {
    FARRIER_KEY_NAME = 0x76e66812,
    FARRIER_KEY_LINKAGE_NAME = 0x5c00ba42,
    FARRIER_KEY_COMP_DIR = 0x0cb82e60,
    FARRIER_KEY_PRODUCER = 0x79d15f51,
    FARRIER_KEY_LANGUAGE = 0x580ec365,
    FARRIER_KEY_DECL_FILE = 0x7005ebcb,
    FARRIER_KEY_DECL_LINE = 0x5ec02ab8,
    FARRIER_KEY_TYPE = 0x1f98fc85,
    FARRIER_KEY_CONTAINING_TYPE = 0x15ec8558,
    FARRIER_KEY_SPECIFICATION = 0x1845f665,
    FARRIER_KEY_IMPORT = 0x52bc58ab,
    FARRIER_KEY_DISCR = 0x5237f773,
    FARRIER_KEY_DISCR_VALUE = 0x456b72e8,
    FARRIER_KEY_CONST_VALUE = 0x760b9091,
    FARRIER_KEY_ENCODING = 0x06470718,
    FARRIER_KEY_BYTE_SIZE = 0x231635c5,
    FARRIER_KEY_BIT_SIZE = 0x5858a2ac,
    FARRIER_KEY_ALIGNMENT = 0x503cd22c,
    FARRIER_KEY_DATA_MEMBER_LOCATION = 0x62d1fed9,
    FARRIER_KEY_DATA_BIT_OFFSET = 0x064bb5f9,
    FARRIER_KEY_COUNT = 0x35b26570,
    FARRIER_KEY_LOWER_BOUND = 0x0f7884ed,
    FARRIER_KEY_ACCESSIBILITY = 0x1996125d,
    FARRIER_KEY_VIRTUALITY = 0x4480ca0c,
    FARRIER_KEY_CALLING_CONVENTION = 0x2a2bae23,
    FARRIER_KEY_EXTERNAL = 0x1e4a2b63,
    FARRIER_KEY_DECLARATION = 0x4dc8e6c4,
    FARRIER_KEY_ARTIFICIAL = 0x0adc87f8,
    FARRIER_KEY_PROTOTYPED = 0x01cb2ace,
    FARRIER_KEY_NORETURN = 0x57939c1f,
    FARRIER_KEY_ENUM_CLASS = 0x51d326ac,
    FARRIER_KEY_EXPORT_SYMBOLS = 0x48827bc3,
    FARRIER_KEY_MAIN_SUBPROGRAM = 0x1f3f928e,
    FARRIER_KEY_VECTOR = 0x11ac1b88,
    FARRIER_KEY_SYMBOL = 0x6a7f24d9,
    FARRIER_KEY_POSITION = 0x117509c5,
    FARRIER_KEY_BODY_LINE = 0x64f34eca,
    FARRIER_KEY_VTABLE_INDEX = 0x4543bb0f,
    FARRIER_KEY_VIRTUAL_BASE_OFFSET = 0x523c0b99,
    FARRIER_KEY_RETAINED = 0x2a665449,
};

// Arithmetic that a debugger does: DWARF's `DW_OP_` of this name.
typedef uint32_t farrier_step_op;
enum {
    FARRIER_STEP_PLUS = 0x0a45526f,
    FARRIER_STEP_MINUS = 0x6fcff11a,
    FARRIER_STEP_MUL = 0x3783e8c9,
    FARRIER_STEP_AND = 0x60f835af,
    FARRIER_STEP_OR = 0x0a4f7a4e,
    FARRIER_STEP_XOR = 0x1fe43bd8,
    FARRIER_STEP_SHL = 0x436999fa,
    FARRIER_STEP_SHR = 0x3e6e074b,
    FARRIER_STEP_SHRA = 0x5ee72231,
};

// Bytes that the library has made.
typedef struct farrier_buffer farrier_buffer;

// Writes one function, block by block and in any order. A module may have several at once.
//
// A function that writes returns 0 or false if it fails. The builder keeps the first such error for
// `farrier_finish`, so no other result needs a check.
typedef struct farrier_builder farrier_builder;

// A target and a pipeline. Keep it for the next module: it holds on to its working memory.
typedef struct farrier_compiler farrier_compiler;

// Why a call failed. A function that returns one gives null for success.
typedef struct farrier_error farrier_error;

// A table of names, by which modules in this process find each other and the host.
typedef struct farrier_jit farrier_jit;

// Declarations and definitions, for one compiler.
//
// A function that adds to a module returns 0 or false if it fails. The module keeps the first such
// error, and from then on gives that in place of a builder or any output.
typedef struct farrier_module farrier_module;

// A loaded module. Freeing it frees its names at once, and its code and data when no unit that
// imports from it is left.
typedef struct farrier_unit farrier_unit;

// How to compile.
typedef struct {
    // A name such as "aarch64", or a triple. The default is this machine's.
    const char *target;
    // Optional CPU features, as in "+avx2,+bmi2" or "native". The default is none.
    const char *features;
    // "O0", "O2", "O3", or the RON text of a pipeline. The default is "O2".
    const char *pipeline;
    // The one symbol of a WebAssembly module. The default is "farrier_module".
    const char *descriptor;
    // How many threads share a module's functions. Below 2, the caller's does the work.
    uint16_t threads;
    // Runs the verifier after each pass, and the allocation checker.
    bool verify;
    // Objects go only into executables, and so find symbols in cheaper ways.
    bool for_executable;
    // Each function gets a section of its own.
    bool function_sections;
    // Each data object gets a section of its own.
    bool data_sections;
    // WebAssembly's accesses are checked in code, not by guard pages.
    bool bounds_checks;
} farrier_options;

// What a JIT does besides loading code.
typedef struct {
    // Registers unwind tables, so that backtraces and exceptions cross the code. Those of a module
    // with landing pads are always registered.
    bool unwind;
    // Gives gdb the names, frames, source lines and variables.
    bool gdb;
    // Lists the functions in /tmp/perf-PID.map.
    bool perf_map;
    // Runs a module's constructors as it is added, and its destructors as its memory is freed.
    // Otherwise a module that has any is refused. A constructor must not change its own module.
    bool constructors;
} farrier_jit_options;

// A parameter or a result. It has a `type`, or an `aggregate`, or is a result pointer.
typedef struct {
    farrier_type type;
    // The signedness of an integer in a `c` function.
    farrier_extension extension;
    // A struct that a `c` function passes by value. Its value in the IR is its address.
    farrier_aggregate aggregate;
    // It is the address that a `c` function writes its struct to, as LLVM's `sret`.
    bool is_result_pointer;
} farrier_param;

// A scalar within an aggregate.
typedef struct {
    uint32_t offset;
    farrier_type type;
} farrier_field;

// An address within a data object, which is filled in when the module is linked or loaded.
typedef struct {
    // Where it stands among the bytes.
    uint32_t offset;
    farrier_symbol symbol;
    // Added to the symbol's address.
    int32_t addend;
    // It is a distance from itself, in 32 bits, rather than a pointer.
    bool is_relative;
} farrier_data_address;

// The contents of a data object.
typedef struct {
    const void *bytes;
    size_t size;
    // How many zeros follow the bytes. An object of these alone takes no room in a file.
    uint32_t zeros;
    // The default is 16.
    uint32_t align;
    const farrier_data_address *addresses;
    size_t address_count;
} farrier_data;

// An instruction. A field that its operation does not take must be 0.
typedef struct {
    farrier_opcode op;
    // The result's type. Only a load, a conversion and `VA_ARG` need it.
    farrier_type type;
    farrier_value operands[3];
    // For `SYMBOL_ADDR` and `TYPE_SELECTOR`.
    farrier_symbol symbol;
    // For `SLOT_ADDR`.
    farrier_slot slot;
    // For `VA_STRUCT`.
    farrier_aggregate aggregate;
    // For an operation on lanes.
    farrier_shape shape;
    // For `ICMP` and `VICMP`.
    farrier_int_cond int_cond;
    // For `FCMP` and `VFCMP`.
    farrier_float_cond float_cond;
    // For `X87`.
    farrier_x87_op x87_op;
    // For a memory access. The default is plain, or atomic for `ATOMIC_...` or with an order.
    farrier_access_kind access;
    // For an atomic access or `FENCE`. The default is sequentially consistent.
    farrier_order order;
    // Added to an access's address.
    int32_t offset;
    // An access's size. The default is that of its type.
    uint8_t bytes;
    // The known alignment of an access, up to 16. The default is its size.
    uint8_t align;
    // Accesses of two different classes never overlap, unless one is 0.
    uint8_t alias_class;
    // For `EXTRACT`, `EXTRACT_SIGNED` and `INSERT`.
    uint8_t lane;
    // The trap code of `TRAP`, `TRAP_IF`, an access, a division or a conversion to an integer.
    uint8_t trap;
    // The code of the second trap of a division or a conversion.
    uint8_t overflow_trap;
    // An `IADD`, `ISUB`, `IMUL` or `SHL` does not wrap as a signed operation.
    bool nsw;
    // It does not wrap as an unsigned one.
    bool nuw;
} farrier_inst;

// A way out of a block: its target, and the arguments for that block's parameters.
typedef struct {
    farrier_block block;
    const farrier_value *args;
    size_t count;
} farrier_edge;

// One case of a switch.
typedef struct {
    // The operand's value, widened with zeros or with its sign.
    uint64_t value;
    // A position among the switch's edges. Cases may share one.
    uint32_t edge;
} farrier_case;

// Says for which exceptions a landing pad is entered.
typedef struct {
    farrier_clause_kind kind;
    // Data that describe types, which only the personality reads.
    const farrier_symbol *types;
    size_t count;
} farrier_clause;

// A property of a debug entry. Set the one field that its key takes; a flag takes none.
typedef struct {
    farrier_key key;
    // `number` is an `int64_t`.
    bool is_signed;
    uint64_t number;
    const char *text;
    farrier_entry entry;
    // For `DECL_FILE`.
    farrier_file file;
    // For `SYMBOL`: the data object that is a global variable.
    farrier_symbol symbol;
} farrier_property;

// A place in the source.
typedef struct {
    farrier_file file;
    // Counted from 1; 0 if unknown.
    uint32_t line;
    // Counted from 1; 0 if unknown.
    uint32_t column;
    // In a function that is described, the `SUBPROGRAM` or `LEXICAL_BLOCK` that it lies in.
    farrier_entry scope;
    // The inlined call whose scope that is, if any.
    farrier_inlined call;
} farrier_location;

// One step by which a debugger gets from a value towards a variable.
typedef struct {
    // With none, it reads the pointer at this address.
    farrier_step_op op;
    int64_t operand;
} farrier_step;

// A variable of the source or a part of one, and how a debugger gets to it from some value.
typedef struct {
    // A `VARIABLE` or `FORMAL_PARAMETER`.
    farrier_entry variable;
    // The value, after the steps, is the part's address.
    bool is_address;
    // The inlined call that the variable belongs to, if any.
    farrier_inlined call;
    // The part's first byte.
    uint32_t start;
    // The byte after its last. The default is the variable's end.
    uint32_t end;
    const farrier_step *steps;
    size_t step_count;
} farrier_part;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// What kind of error it is; 0 if it is none.
farrier_error_kind farrier_error_kind_of(const farrier_error *error);

// The error in words, which last as long as it does; null if it is none.
const char *farrier_error_message(const farrier_error *error);

// Frees any object of this header, in any order. False if it is null, or has been freed.
bool farrier_free(const void *object);

// How many objects have not been freed. A leak checker cannot tell, since the library lists them all.
size_t farrier_object_count(void);

// The library's version, to compare with `FARRIER_VERSION`.
const char *farrier_version(void);

// Makes a compiler. `options` may be null.
farrier_error *farrier_compiler_new(const farrier_options *options, farrier_compiler **compiler);

// Makes an empty module.
farrier_error *farrier_module_new(const farrier_compiler *compiler, farrier_module **module);

// Reads a module from `size` bytes. One from IR text may be added to. A fault in the body of a
// function in bitcode or WebAssembly shows only when that is compiled.
farrier_error *farrier_module_read(const farrier_compiler *compiler,
                                   farrier_input input,
                                   const void *bytes,
                                   size_t size,
                                   farrier_module **module);

// A copy of the module's first error, or null.
farrier_error *farrier_module_error(const farrier_module *module);

// The integer type of the target's addresses.
farrier_type farrier_pointer_type(const farrier_module *module);

// Compiles or prints a module, which stays as it is.
farrier_error *farrier_emit(const farrier_module *module,
                            farrier_output output,
                            farrier_buffer **buffer);

// The bytes, which last as long as the buffer. A zero follows them, so text is a C string.
const char *farrier_buffer_data(const farrier_buffer *buffer);

// The number of bytes, without that zero.
size_t farrier_buffer_size(const farrier_buffer *buffer);

// Makes a JIT. `options` may be null.
farrier_error *farrier_jit_new(const farrier_jit_options *options, farrier_jit **jit);

// Gives later modules a function or data of the host under a name.
farrier_error *farrier_jit_bind(farrier_jit *jit, const char *name, const void *address);

// Compiles and loads a module. Its imports are looked for among the bound names and the symbols of
// this JIT's units, then in the process.
farrier_error *farrier_jit_add(farrier_jit *jit, const farrier_module *module, farrier_unit **unit);

// The address of a function or data object that the unit defines, or null. That of a WebAssembly
// module's descriptor is a `farrier_wasm_module`, for farrier_wasm.h.
void *farrier_unit_address(const farrier_unit *unit, const char *name);

// The trap code of the instruction at this address, or 0. The handler of a fault in compiled code
// may call it.
uint8_t farrier_unit_trap(const farrier_unit *unit, const void *address);

// Names a signature. Equal signatures get one handle.
farrier_signature farrier_add_signature(farrier_module *module,
                                        farrier_convention convention,
                                        const farrier_param *params,
                                        size_t param_count,
                                        const farrier_param *results,
                                        size_t result_count);

// The same signature, with `...` after its first `named` parameters. A call may pass further
// scalars. To pass a struct there, list it after those, in the signature of an indirect call.
farrier_signature farrier_variadic(farrier_module *module,
                                   farrier_signature signature,
                                   uint32_t named);

// One scalar, aligned as the target's C aligns it within a struct.
farrier_aggregate farrier_scalar(farrier_module *module, farrier_type type);

// A struct, laid out as C does. Unless `offsets` is null, each member's offset is written there.
farrier_aggregate farrier_struct(farrier_module *module,
                                 const farrier_aggregate *members,
                                 size_t count,
                                 uint32_t *offsets);

// A union.
farrier_aggregate farrier_union(farrier_module *module,
                                const farrier_aggregate *members,
                                size_t count);

// An array.
farrier_aggregate farrier_array(farrier_module *module, farrier_aggregate element, uint32_t count);

// The same aggregate with an alignment declared for the whole, as by `__attribute__((aligned))`.
farrier_aggregate farrier_aligned(farrier_module *module,
                                  farrier_aggregate aggregate,
                                  uint32_t align);

// A struct of any layout, such as a packed one, by the scalars in it.
farrier_aggregate farrier_layout(farrier_module *module,
                                 uint32_t size,
                                 uint32_t align,
                                 const farrier_field *fields,
                                 size_t count);

// An argument that the front end has already sent to memory, as LLVM's `byval`.
farrier_aggregate farrier_opaque(farrier_module *module, uint32_t size, uint32_t align);

// A result of one or two `long double`s, which x86 returns on the x87 stack.
farrier_aggregate farrier_x87_result(farrier_module *module, uint32_t count);

// An aggregate's size in bytes, with padding.
uint32_t farrier_size_of(farrier_module *module, farrier_aggregate aggregate);

// An aggregate's alignment.
uint32_t farrier_align_of(farrier_module *module, farrier_aggregate aggregate);

// Declares a function. Declaring it again in the same way gives the same symbol.
farrier_symbol farrier_declare_function(farrier_module *module,
                                        const char *name,
                                        farrier_linkage linkage,
                                        farrier_signature signature);

// Declares a data object. Declaring it again in the same way gives the same symbol.
farrier_symbol farrier_declare_data(farrier_module *module,
                                    const char *name,
                                    farrier_linkage linkage,
                                    farrier_data_kind kind);

// The symbol of this name. If there is none it gives 0, and that is no error.
farrier_symbol farrier_find(farrier_module *module, const char *name);

// Gives a declared data object its contents.
bool farrier_define_data(farrier_module *module, farrier_symbol symbol, const farrier_data *data);

// Defines `alias` as the place `offset` bytes into `target`, which the module must define.
bool farrier_define_alias(farrier_module *module,
                          farrier_symbol alias,
                          farrier_symbol target,
                          uint32_t offset);

// Gives a symbol an attribute.
bool farrier_add_attribute(farrier_module *module,
                           farrier_symbol symbol,
                           farrier_attribute attribute);

// Puts a definition into the section of this name. For data, call it before defining them.
bool farrier_set_section(farrier_module *module, farrier_symbol symbol, const char *name);

// Puts a definition into the COMDAT group of this name.
bool farrier_set_comdat(farrier_module *module, farrier_symbol symbol, const char *name);

// Aligns a function's code to at least this many bytes.
bool farrier_set_alignment(farrier_module *module, farrier_symbol function, uint32_t align);

// Starts the body of a declared function, in its entry block. No edge may lead to that block.
farrier_error *farrier_builder_new(farrier_module *module,
                                   farrier_symbol function,
                                   farrier_builder **builder);

// Turns the variables into SSA form, verifies the function, and defines it in its module. It frees
// the builder either way. After an error of the builder's, the function may be built again.
farrier_error *farrier_finish(farrier_builder *builder);

// One of the function's parameters.
farrier_value farrier_get_param(farrier_builder *builder, size_t position);

// The type of a value; 0 for an instruction with no result.
farrier_type farrier_type_of(farrier_builder *builder, farrier_value value);

// Adds an empty block. Each block that can be reached must end in a terminator.
farrier_block farrier_add_block(farrier_builder *builder);

// Adds a parameter to a block. Each edge to it needs an argument for it.
farrier_value farrier_add_param(farrier_builder *builder, farrier_block block, farrier_type type);

// Says that a block is rarely run.
bool farrier_set_cold(farrier_builder *builder, farrier_block block);

// Goes on at the end of a block.
bool farrier_switch_to(farrier_builder *builder, farrier_block block);

// The block being written.
farrier_block farrier_current_block(farrier_builder *builder);

// Whether that block has its terminator.
bool farrier_has_ended(farrier_builder *builder);

// Declares a mutable variable. Until it is set, it is zero.
farrier_variable farrier_add_variable(farrier_builder *builder, farrier_type type);

// The value that a variable has here.
farrier_value farrier_get(farrier_builder *builder, farrier_variable variable);

// Assigns to a variable.
bool farrier_set(farrier_builder *builder, farrier_variable variable, farrier_value value);

// Adds a stack slot. The optimiser takes apart one whose address does not escape.
farrier_slot farrier_add_slot(farrier_builder *builder, uint32_t size, uint32_t align);

// Names the function that the unwinder asks what to do. Every operation on exceptions needs one.
bool farrier_set_personality(farrier_builder *builder, farrier_symbol personality);

// Says that another optimiser has been over the function, so that a pipeline may run fewer passes.
bool farrier_set_optimised(farrier_builder *builder);

// Says that one of the function's parameters is as a `restrict` pointer of C.
bool farrier_set_noalias(farrier_builder *builder, uint32_t position);

// The constant of any type with the low bits of `high` and `low` together.
farrier_value farrier_constant(farrier_builder *builder,
                               farrier_type type,
                               uint64_t low,
                               uint64_t high);

// An integer constant, cut or sign-extended to its type.
farrier_value farrier_iconst(farrier_builder *builder, farrier_type type, int64_t value);

// A float constant, rounded to its type.
farrier_value farrier_fconst(farrier_builder *builder, farrier_type type, double value);

// Writes any instruction but a call, a return, or one with edges. It gives a value even if there is
// no result. The functions after it are short for its commonest uses.
farrier_value farrier_insert(farrier_builder *builder, const farrier_inst *inst);

// An operation on one operand, such as `FNEG`.
farrier_value farrier_unary(farrier_builder *builder, farrier_opcode op, farrier_value x);

// An operation on two, such as `IADD`.
farrier_value farrier_binary(farrier_builder *builder,
                             farrier_opcode op,
                             farrier_value x,
                             farrier_value y);

// A conversion to a type, such as `SEXT`.
farrier_value farrier_convert(farrier_builder *builder,
                              farrier_opcode op,
                              farrier_type type,
                              farrier_value x);

// An `i32` that is 1 if the condition holds between two integers, else 0.
farrier_value farrier_icmp(farrier_builder *builder,
                           farrier_int_cond int_cond,
                           farrier_value x,
                           farrier_value y);

// The same for two floats.
farrier_value farrier_fcmp(farrier_builder *builder,
                           farrier_float_cond float_cond,
                           farrier_value x,
                           farrier_value y);

// The address of a function or data object.
farrier_value farrier_symbol_addr(farrier_builder *builder, farrier_symbol symbol);

// The address of a stack slot.
farrier_value farrier_slot_addr(farrier_builder *builder, farrier_slot slot);

// A plain load of a whole value, which is aligned to its size.
farrier_value farrier_load(farrier_builder *builder,
                           farrier_type type,
                           farrier_value address,
                           int32_t offset);

// A plain store of a whole value, which is aligned to its size.
bool farrier_store(farrier_builder *builder,
                   farrier_value address,
                   int32_t offset,
                   farrier_value value);

// Calls a function. The value is its first result, if it has any.
farrier_value farrier_call(farrier_builder *builder,
                           farrier_symbol callee,
                           const farrier_value *args,
                           size_t count);

// Calls an address.
farrier_value farrier_call_indirect(farrier_builder *builder,
                                    farrier_signature signature,
                                    farrier_value callee,
                                    const farrier_value *args,
                                    size_t count);

// One of a call's results.
farrier_value farrier_result(farrier_builder *builder, farrier_value call, size_t position);

// Frees this frame and calls a function. Both are `fast` with the same results, or `c` with the same
// signature.
bool farrier_tail_call(farrier_builder *builder,
                       farrier_symbol callee,
                       const farrier_value *args,
                       size_t count);

// A tail call to an address.
bool farrier_tail_call_indirect(farrier_builder *builder,
                                farrier_signature signature,
                                farrier_value callee,
                                const farrier_value *args,
                                size_t count);

// Returns from the function.
bool farrier_ret(farrier_builder *builder, const farrier_value *results, size_t count);

// Takes an edge.
bool farrier_jump(farrier_builder *builder, const farrier_edge *edge);

// Takes `yes` if the `i32` condition is not 0, else `no`.
bool farrier_branch(farrier_builder *builder,
                    farrier_value condition,
                    const farrier_edge *yes,
                    const farrier_edge *no);

// Takes the edge of the case that equals `operand`, else the first edge.
bool farrier_switch(farrier_builder *builder,
                    farrier_value operand,
                    const farrier_edge *edges,
                    size_t edge_count,
                    const farrier_case *cases,
                    size_t case_count);

// Ends the block after a call. Takes `returned`, the only way on that has the call's results, or
// `landing_pad` with an exception that one of the clauses takes.
bool farrier_check_unwind(farrier_builder *builder,
                          const farrier_edge *returned,
                          const farrier_edge *landing_pad,
                          const farrier_clause *clauses,
                          size_t count);

// Names a source file.
farrier_file farrier_add_file(farrier_module *module, const char *path);

// Adds a debug entry within `parent`, or at the top if that is 0.
farrier_entry farrier_add_entry(farrier_module *module,
                                farrier_tag tag,
                                farrier_entry parent,
                                const farrier_property *properties,
                                size_t count);

// Sets a property later, as a type that refers to itself needs.
bool farrier_set_property(farrier_module *module,
                          farrier_entry entry,
                          const farrier_property *property);

// Says which `SUBPROGRAM` the function is, and so lets it have scopes and variables.
bool farrier_describe(farrier_builder *builder, farrier_entry subprogram);

// Gives the instructions that follow a place in the source.
bool farrier_set_location(farrier_builder *builder, const farrier_location *location);

// Notes that the front end has inlined a call that stood at this place.
farrier_inlined farrier_add_inlined(farrier_builder *builder, const farrier_location *location);

// Says that a part is found from a slot's address throughout. For a variable that lives in the
// slot, set `is_address`.
bool farrier_set_home(farrier_builder *builder, const farrier_part *part, farrier_slot slot);

// Says that from here on a part is found from this value. With 0, it is optimised out.
bool farrier_bind(farrier_builder *builder, const farrier_part *part, farrier_value value);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* FARRIER_H */

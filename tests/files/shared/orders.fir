; The weaker orders take the cheaper instructions of each platform's mapping, which no emulator shows.
; pipeline: O0 O2

; function: relaxed
; targets: x86_64 i686
; count: 0 {{xchg|fence}}
; targets: aarch64
; check: ldxr
; check: stxr
; count: 0 {{dmb|lda|stl}}
; targets: armv7
; count: 0 dmb
; targets: riscv64 riscv32
; check: amoadd.w {{\w+,}}
; count: 0 fence
function @relaxed(%at: ptr, %x: i32) -> i32 {
    store %at, %x, relaxed
    fence relaxed
    compiler_fence
    %y = load.i32 %at+4, relaxed
    %old = atomic_add %at, %y, relaxed
    ret %old
}

; function: acquire
; targets: x86_64 i686
; count: 0 {{xchg|fence}}
; targets: aarch64
; check: ldar
; check: dmb ishld
; check: ldaxr
; check: stxr
; targets: armv7
; check-not: dmb
; check: ldr {{\w+}}, [
; check-next: dmb ish
; check: strex
; check: dmb ish
; count: 3 dmb
; targets: riscv64 riscv32
; check: lw
; check-next: fence r,rw
; check-next: fence r,rw
; check: amoadd.w.aq {{\w+,}}
; count: 2 fence
function @acquire(%at: ptr) -> i32 {
    %x = load.i32 %at, acquire
    fence acquire
    %old = atomic_add %at, %x, acquire
    ret %old
}

; function: release
; targets: x86_64 i686
; count: 1 xchg
; count: 0 fence
; targets: aarch64
; check: stlr
; check: dmb {{ish$}}
; check: ldxr
; check: stlxr
; targets: armv7
; check: dmb ish
; check-next: str r
; check: ldrex
; check-not: dmb
; count: 3 dmb
; targets: riscv64 riscv32
; check: fence rw,w
; check-next: sw
; check-next: fence rw,w
; check: lr.w {{\w+,}}
; check: sc.w.rl
; count: 2 fence
function @release(%at: ptr, %x: i32) -> i32 {
    store %at, %x, release
    fence release
    %old = atomic_cas %at, %x, %x, release
    ret %old
}

; function: both
; targets: riscv64 riscv32
; check: fence.tso
function @both() {
    fence acq_rel
    ret
}

; function: crossing
; targets: x86_64
; output: ir
; pipeline: O2 O3
; count: 2 store
; count: 1 load
function @crossing(%at: ptr) -> i32 {
    store.i32 %at, 1
    compiler_fence
    %x = load.i32 %at
    compiler_fence
    store.i32 %at, 2
    ret %x
}

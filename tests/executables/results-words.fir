; Two results, as a struct of two words comes back.
; targets: x86_64 aarch64 riscv64
function @c_makes() -> (i64, i64)

function @ir_negates() -> (i64, i64) {
    %m0, %m1 = call @c_makes()
    %n0 = ineg %m0
    %n1 = ineg %m1
    ret %n0, %n1
}

; Results of two classes, as a struct of both comes back.
; targets: x86_64 riscv64 riscv32
function @c_makes() -> (f64, i32)

function @ir_negates() -> (f64, i32) {
    %m0, %m1 = call @c_makes()
    %n0 = fneg %m0
    %n1 = ineg %m1
    ret %n0, %n1
}

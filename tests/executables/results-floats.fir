; Four results, as a struct of floats comes back.
; targets: aarch64 armv7
function @c_makes() -> (f32, f32, f32, f32)

function @ir_negates() -> (f32, f32, f32, f32) {
    %m0, %m1, %m2, %m3 = call @c_makes()
    %n0 = fneg %m0
    %n1 = fneg %m1
    %n2 = fneg %m2
    %n3 = fneg %m3
    ret %n0, %n1, %n2, %n3
}

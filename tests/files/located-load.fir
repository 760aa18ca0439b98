; A load that takes over its extension keeps its own source location, since it is what traps.
; output: ir
; check: load_signed.i64 {{.*}} at "a.c":10:1
function @byte(%p: ptr) -> i64 {
    %byte = load.i8 %p, trap 1 at "a.c":10:1
    %wide = sext.i64 %byte at "a.c":20:1
    ret %wide
}

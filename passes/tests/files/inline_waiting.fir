; passes: Inline

; `@outer` waits for `@inner` alone. Its copy of that brings a call of `@cycle`, which is of a lower
; level and not yet finished, so it waits again.
function @cycle(%x: i32) {
    call @inner(%x)
    ret
}

function @inner(%x: i32) {
    call @cycle(%x)
    call @near()
    ret
}

never_inline function @near() {
    ret
}

never_inline function @middle() {
    call @near()
    ret
}

never_inline function @far() {
    call @middle()
    ret
}

function @outer(%x: i32) {
    call @far()
    jump again
again:
    call @inner(%x)
    branch %x, again, done
done:
    ret
}
; expected
version 1

export function @cycle(%0: i32) {
    call @cycle(%0)
    call @near()
    jump b1
b1:
    ret
}

export function @inner(%0: i32) {
    call @cycle(%0)
    call @near()
    ret
}

export never_inline function @near() {
    ret
}

export never_inline function @middle() {
    call @near()
    ret
}

export never_inline function @far() {
    call @middle()
    ret
}

export function @outer(%0: i32) {
    call @far()
    jump b1
b1:
    call @cycle(%0)
    call @near()
    jump b2
b2:
    jump b3
b3:
    call @near()
    jump b4
b4:
    branch %0, b1, b5
b5:
    ret
}

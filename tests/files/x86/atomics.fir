; The hardware orders all but a store before a load, so only stores and fences pay.
; targets: x86_64 i686
; function: load
; check: mov eax,DWORD PTR
; check-not: fence
; count: 0 lock
function @load(%at: ptr) -> i32 {
    %value = load.i32 %at, atomic
    ret %value
}

; function: store
; check: xchg WORD PTR
function @store(%at: ptr, %value: i32) {
    store %at, %value, bytes 2, atomic
    ret
}

; function: add
; check: lock xadd DWORD PTR
function @add(%at: ptr, %value: i32) -> i32 {
    %old = atomic_add %at, %value
    ret %old
}

; function: or
; check: lock cmpxchg BYTE PTR
function @or(%at: ptr, %value: i32) -> i32 {
    %old = atomic_or %at, %value, bytes 1
    ret %old
}

; function: fence
; check: mfence
function @fence() {
    fence
    ret
}

; function: folded
; check: sub {{e..}},DWORD PTR
fast function @folded(%x: i32, %at: ptr) -> i32 {
    %value = load.i32 %at, atomic
    %rest = isub %x, %value
    ret %rest
}

; The load is marked for folding, but its user is dead. It must still happen.
; pipeline: select: [FoldLoads]
; function: dead
; count: 1 DWORD PTR
; count: 0 add
fast function @dead(%x: i32, %at: ptr) {
    %value = load.i32 %at, atomic
    %sum = iadd %x, %value
    ret
}

; Eight bytes at once, on x86-32.
; pipeline: O2
; targets: i686
; function: load_pair
; count: 1 QWORD PTR
fast function @load_pair(%at: ptr) -> i64 {
    %value = load.i64 %at, atomic
    ret %value
}

; function: store_pair
; check: movsd QWORD PTR
; check-next: mfence
function @store_pair(%at: ptr, %value: i64) {
    store %at, %value, atomic
    ret
}

; function: add_pair
; check: lock cmpxchg8b
function @add_pair(%at: ptr, %value: i64) -> i64 {
    %old = atomic_add %at, %value
    ret %old
}

; Calls `fast` functions of library.fir, which may be in another image. user.c calls it.

fast function @wide(i64, i64, i64, i64, i64, i64, i64, i64, i64, i64, i64, i64) -> i32
fast function @growing() -> i32
fast function @shrinking(i64, i64, i64, i64, i64, i64, i64, i64, i64, i64, i64, i64) -> i32

; Gives 12 + 12 + 8, if every argument arrives and the unwinder gets through each time.
function @fast_calls() -> i32 {
    %plain = call @wide(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12)
    %grown = call @growing()
    %shrunk = call @shrinking(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12)
    %both = iadd %plain, %grown
    %all = iadd %both, %shrunk
    ret %all
}

; A later block looks through the compare, and so needs the `and` or the load that the compare fuses with.
; run: through_and(0) == 222
; run: through_and(1) == 7
local data @cell = [32:i32, 0:i32]

function @through_and(%leaves: i32) -> i32 {
    %cell = symbol_addr @cell
    %loaded = load.i32 %cell
    %masked = and %loaded, 32
    %is_clear = icmp eq %masked, 0
    store %cell+4, %is_clear
    branch %leaves, early, later
early:
    ret 7
later:
    %chosen = select %is_clear, 111:i32, 222:i32
    ret %chosen
}

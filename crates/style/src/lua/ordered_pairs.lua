-- `pairs` while a style loads. Lua orders names differently in each state, and all states must define the same.

local is_loaded = ...
local plain_pairs = pairs

local function keys_in_order(values)
    local keys, names = {}, {}
    for key in next, values do
        table.insert(type(key) == 'string' and names or keys, key)
    end
    table.sort(names)
    return table.move(names, 1, #names, #keys + 1, keys)
end

return function(value)
    local step, values, first = plain_pairs(value)
    if is_loaded() or step ~= next or type(values) ~= 'table' then
        return step, values, first
    end
    local keys = keys_in_order(values)
    local index = 0
    return function()
        -- A loop may clear keys that it has not reached.
        repeat
            index = index + 1
        until index > #keys or rawget(values, keys[index]) ~= nil
        return keys[index], rawget(values, keys[index])
    end, values
end

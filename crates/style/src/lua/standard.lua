-- What a style finds changed in Lua's own library.

local note_file, folder, printing = ...

-- Files next to the style can be required from any working directory.
package.path = package.path .. ';' .. folder .. '/?.lua;' .. folder .. '/?/init.lua'

-- Every file that a style reads is a part of it.
local search = package.searchers[2]
package.searchers[2] = function(name)
    local loader, path = search(name)
    if type(loader) == 'function' then
        note_file(path)
    end
    return loader, path
end

for library, names in pairs({ [_G] = { 'dofile', 'loadfile' }, [io] = { 'input', 'lines' } }) do
    for _, name in ipairs(names) do
        local read = library[name]
        library[name] = function(path, ...)
            if type(path) == 'string' then
                note_file(path)
            end
            return read(path, ...)
        end
    end
end

local open = io.open
function io.open(path, mode)
    if mode == nil or mode == 'r' or mode == 'rb' then
        note_file(path)
    end
    return open(path, mode)
end

-- The process may be a service with other work.
function os.exit(code)
    error('the style called os.exit(' .. tostring(code) .. ')', 2)
end

if printing ~= 'stdout' then
    local output = printing == 'stderr' and io.stderr or assert(open('/dev/null', 'w'))
    io.output(output)
    function print(...)
        local words = table.pack(...)
        for index = 1, words.n do
            words[index] = tostring(words[index])
        end
        output:write(table.concat(words, '\t'), '\n')
    end
end

-- The part of the global `osm2pgsql` that is simplest in Lua.

for _, kind in ipairs({ 'node', 'way', 'relation', 'area' }) do
    osm2pgsql['define_' .. kind .. '_table'] = function(name, columns, options)
        local definition = { ids = { type = kind, id_column = kind .. '_id' } }
        for key, value in pairs(options or {}) do
            definition[key] = value
        end
        definition.name = name
        definition.columns = columns
        return osm2pgsql.define_table(definition)
    end
end

function osm2pgsql.OSMObject:grab_tag(key)
    if key == nil then
        error('grab_tag needs a key, as in object:grab_tag("name")', 2)
    end
    local value = self.tags[key]
    self.tags[key] = nil
    return value
end

function osm2pgsql.Geometry:geometries()
    local count = #self
    local index = 0
    return function()
        index = index + 1
        if index <= count then
            return self:geometry_n(index)
        end
    end
end

function osm2pgsql.clamp(value, low, high)
    return value and math.min(math.max(value, low), high)
end

function osm2pgsql.has_prefix(text, prefix)
    return text and text:sub(1, #prefix) == prefix
end

function osm2pgsql.has_suffix(text, suffix)
    return text and (suffix == '' or text:sub(-#suffix) == suffix)
end

local function trim(text)
    if text == nil then
        return nil
    end
    local first = text:find('%S')
    return first and text:match('^.*%S', first) or ''
end
osm2pgsql.trim = trim

-- Each character of `delimiters` separates. Nothing at all gives an empty list, as it does in osm2pgsql.
function osm2pgsql.split_string(text, delimiters)
    local items = {}
    local pattern = '[^' .. (delimiters or ';'):gsub('%p', '%%%0') .. ']+'
    for item in (text or ''):gmatch(pattern) do
        items[#items + 1] = trim(item)
    end
    return items
end

function osm2pgsql.split_unit(text, default_unit)
    local number, unit = (text or ''):match('^(%-?[%d.]+) ?(%a*)$')
    if number == nil then
        return nil
    end
    return tonumber(number), unit == '' and default_unit or unit
end

function osm2pgsql.make_check_values_func(values, default)
    local is_allowed = {}
    for _, value in ipairs(values) do
        is_allowed[value] = true
    end
    return function(value)
        if is_allowed[value] then
            return value
        end
        return default
    end
end

function osm2pgsql.make_clean_tags_func(patterns)
    local keys = {}
    local prefixes = {}
    local suffixes = {}
    for _, pattern in ipairs(patterns) do
        if pattern:sub(-1) == '*' then
            prefixes[#prefixes + 1] = pattern:sub(1, -2)
        elseif pattern:sub(1, 1) == '*' then
            suffixes[#suffixes + 1] = pattern:sub(2)
        else
            keys[pattern] = true
        end
    end

    local sub = string.sub
    local function is_unwanted(key)
        for _, prefix in ipairs(prefixes) do
            if sub(key, 1, #prefix) == prefix then
                return true
            end
        end
        for _, suffix in ipairs(suffixes) do
            if sub(key, -#suffix) == suffix then
                return true
            end
        end
        return false
    end

    return function(tags)
        for key in pairs(tags) do
            if keys[key] or is_unwanted(key) then
                tags[key] = nil
            end
        end
        return next(tags) == nil
    end
end

for name, letter in pairs({ node_member_ids = 'n', way_member_ids = 'w' }) do
    osm2pgsql[name] = function(relation)
        local ids = {}
        for _, member in ipairs(relation.members) do
            if member.type == letter then
                ids[#ids + 1] = member.ref
            end
        end
        return ids
    end
end

for _, name in ipairs({ 'run_gen', 'run_sql' }) do
    osm2pgsql[name] = function()
        error(name .. ' is not supported: it belongs to process_gen', 2)
    end
end

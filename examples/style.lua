-- A style for `osmtide postgis sync --style`, which osm2pgsql runs too: places, roads with their routes, and areas.

local places = osm2pgsql.define_node_table('places', {
    { column = 'name' },
    { column = 'tags', type = 'jsonb' },
    { column = 'geom', type = 'point', not_null = true },
})

local roads = osm2pgsql.define_way_table('roads', {
    { column = 'highway', not_null = true },
    { column = 'oneway', type = 'direction' },
    { column = 'routes', sql_type = 'int8[]' },
    { column = 'geom', type = 'linestring', not_null = true },
})

local areas = osm2pgsql.define_area_table('areas', {
    { column = 'tags', type = 'jsonb' },
    { column = 'way_area', type = 'real' },
    { column = 'geom', type = 'multipolygon', not_null = true },
})

-- For each way, the ids of the routes along it. Relations fill it, and the second stage reads it.
local routes_of = {}

local function add_area(object)
    local geom = object:as_multipolygon():transform(3857)
    areas:insert({ tags = object.tags, way_area = geom:area(), geom = geom })
end

function osm2pgsql.process_node(object)
    places:insert({ name = object:grab_tag('name'), tags = object.tags, geom = object:as_point() })
end

function osm2pgsql.process_way(object)
    if object.tags.highway then
        roads:insert({
            highway = object.tags.highway,
            oneway = object.tags.oneway,
            routes = '{' .. table.concat(routes_of[object.id] or {}, ',') .. '}',
            geom = object:as_linestring(),
        })
    elseif object.is_closed and next(object.tags) then
        add_area(object)
    end
end

function osm2pgsql.select_relation_members(relation)
    if relation.tags.type == 'route' then
        return { ways = osm2pgsql.way_member_ids(relation) }
    end
end

function osm2pgsql.process_relation(object)
    if object.tags.type == 'multipolygon' then
        add_area(object)
    elseif object.tags.type == 'route' then
        for _, way in ipairs(osm2pgsql.way_member_ids(object)) do
            routes_of[way] = routes_of[way] or {}
            table.insert(routes_of[way], object.id)
        end
    end
end

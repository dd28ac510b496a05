package patch

import (
	"maps"
	"slices"

	"wadmit.dev/wadmit/internal/text"
)

// none is the origin of a new item.
const none = -1

// candidates is how many items one item is compared with, so that long lists take linear time.
const candidates = 64

// naming lists the fields by which Kubernetes tells items apart. The first that an item has names it.
var naming = []string{"mountPath", "devicePath", "name", "containerPort", "port", "key", "type", "ip", "topologyKey"}

type item struct {
	json    text.JSON
	members map[string]text.JSON
	// field is the one that names the item, if any does.
	field string
}

func parse(list []text.JSON) []item {
	items := make([]item, len(list))
	for index, json := range list {
		members := maps.Collect(json.Members())
		items[index] = item{json: json, members: members}
		names := func(key string) bool { return members[key].IsPlain() && !members[key].IsZero() }
		if found := slices.IndexFunc(naming, names); found >= 0 {
			items[index].field = naming[found]
		}
	}
	return items
}

func (it item) name() string {
	if it.field == "" {
		return ""
	}
	return it.field + "=" + it.members[it.field].Unquoted()
}

// follow gives the stored item that each one before was read from, and the item before that each
// one after is an edit of. It is not ok if a guess could lose what the type does not know.
func follow(storedList, beforeList, afterList []text.JSON) (sources, origins []int, ok bool) {
	if len(storedList) != len(beforeList) {
		return nil, nil, false
	}
	stored, before, after := parse(storedList), parse(beforeList), parse(afterList)
	for index, it := range before {
		if it.field == stored[index].field && it.name() != stored[index].name() {
			// A set reads its items in one order and writes them in another.
			sources = pair(stored, before)
			break
		}
		sources = append(sources, index)
	}
	if slices.Contains(sources, none) {
		return nil, nil, false
	}
	origins = pair(before, after)
	kept, survivors, namelessAdded := make([]bool, len(before)), map[text.JSON]text.JSON{}, false
	for index, origin := range origins {
		if origin != none {
			kept[origin], survivors[before[origin].json] = true, storedList[sources[origin]]
		} else if after[index].field == "" {
			namelessAdded = true
		}
	}
	for index, it := range before {
		// It may be an added item after a thorough edit, or a twin that only looks the same.
		raw, twin := storedList[sources[index]], survivors[it.json]
		inDoubt := namelessAdded && it.field == "" || twin != "" && twin != raw
		if !kept[index] && inDoubt && (hides(raw, it.json) || hides(twin, it.json)) {
			return nil, nil, false
		}
	}
	return sources, origins, true
}

// hides tells whether stored holds anything that the type did not write.
func hides(stored, written text.JSON) bool {
	if written.IsNull() {
		return !stored.IsZero()
	}
	for key, value := range stored.Members() {
		if hides(value, written.Get(key)) {
			return true
		}
	}
	items := written.Items()
	for index, item := range stored.Items() {
		if index >= len(items) || hides(item, items[index]) {
			return true
		}
	}
	return false
}

type pairs struct {
	old, new []item
	origins  []int
	taken    []bool
}

// pair gives, for each new item, the old one that it is an edit of.
func pair(old, new []item) []int {
	p := pairs{old, new, slices.Repeat([]int{none}, len(new)), make([]bool, len(old))}
	inPlace := func(holds func(old, new item) bool) {
		p.pass(func(at int) int {
			if len(old) == len(new) && holds(old[at], new[at]) {
				return at
			}
			return none
		})
	}
	inPlace(func(old, new item) bool { return old.json == new.json })
	p.byKey(func(it item) string { return string(it.json) })
	p.byKey(item.name)
	p.bestOf(namedOtherwise)
	p.pass(p.renamed)
	p.bestOf(namelessAndAlike)
	inPlace(func(old, new item) bool { return old.field == "" && new.field == "" })
	return p.origins
}

// pass offers each new item that has no origin yet to choose.
func (p *pairs) pass(choose func(at int) int) {
	for at := range p.new {
		if p.origins[at] == none {
			if origin := choose(at); origin != none && !p.taken[origin] {
				p.origins[at], p.taken[origin] = origin, true
			}
		}
	}
}

func (p *pairs) byKey(key func(item) string) {
	index := map[string][]int{}
	for _, origin := range p.free() {
		index[key(p.old[origin])] = append(index[key(p.old[origin])], origin)
	}
	delete(index, "")
	p.pass(func(at int) int { return p.best(at, index[key(p.new[at])], nil) })
}

func (p *pairs) bestOf(fits func(old, new item) bool) {
	free := p.free()
	p.pass(func(at int) int { return p.best(at, free, fits) })
}

func (p *pairs) free() (origins []int) {
	for origin, taken := range p.taken {
		if !taken {
			origins = append(origins, origin)
		}
	}
	return origins
}

// best gives the candidate that agrees on most fields; among equals the one in place, or the first.
func (p *pairs) best(at int, among []int, fits func(old, new item) bool) int {
	best, most, tried := none, -1, 0
	for _, origin := range among {
		if p.taken[origin] {
			continue
		}
		if tried++; tried > candidates {
			break
		}
		if fits == nil || fits(p.old[origin], p.new[at]) {
			if agreed, _ := agreement(p.old[origin], p.new[at], ""); agreed > most || agreed == most && origin == at {
				best, most = origin, agreed
			}
		}
	}
	return best
}

// renamed gives the item in the same spot, if most of it but its name is unchanged.
func (p *pairs) renamed(at int) int {
	follows := at
	if at > 0 && p.origins[at-1] != none {
		follows = p.origins[at-1] + 1
	}
	for _, origin := range []int{follows, at} {
		if origin >= len(p.old) || p.taken[origin] {
			continue
		}
		field := p.old[origin].field
		if field == "" {
			field = p.new[at].field
		}
		if agreed, all := agreement(p.old[origin], p.new[at], field); field != "" && (agreed == all || 2*agreed > all) {
			return origin
		}
	}
	return none
}

// namedOtherwise holds if an item gained or lost the field that names it, as a port does with `name`.
func namedOtherwise(old, new item) bool {
	if old.field == "" || new.field == "" || old.field == new.field {
		return false
	}
	field := naming[max(slices.Index(naming, old.field), slices.Index(naming, new.field))]
	return text.Same(old.members[field], new.members[field])
}

func namelessAndAlike(old, new item) bool {
	agreed, all := agreement(old, new, "")
	return old.field == "" && new.field == "" && agreed > 0 && 2*agreed >= all
}

// agreement counts the fields that two items agree on, and those that they have between them.
// Zeroes are what a type fills in, so sharing them is no sign of being the same item.
func agreement(one, other item, skipped string) (agreed, all int) {
	for key, value := range one.members {
		if key != skipped && !value.IsZero() {
			if all++; text.Same(value, other.members[key]) {
				agreed++
			}
		}
	}
	for key, value := range other.members {
		if key != skipped && !value.IsZero() && one.members[key].IsZero() {
			all++
		}
	}
	return agreed, all
}

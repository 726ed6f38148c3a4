"use strict";
(() => {
  // src/colours.ts
  var FAMILIES = {
    compute: ["#5aa7dc", "#8cc4ec", "#2f78b9", "#b4daf2", "#74b3e8", "#9db7ea", "#7cc9d6"],
    mpi: ["#f0a030", "#eb9326", "#f6b95c"],
    sync: ["#b0457f", "#97356c"],
    kernel: ["#f3e97c"],
    gpu: ["#00785a", "#2aa583", "#7fd1b5"],
    copy: ["#8a6a2f", "#a8864a"]
  };
  function isDark() {
    return document.documentElement.dataset["theme"] === "dark";
  }
  var variables = /* @__PURE__ */ new Map();
  function variable(name) {
    const key = `${name} ${isDark()}`;
    const value = variables.get(key) ?? getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
    variables.set(key, value);
    return value;
  }
  function colourOf(family, name = "") {
    const shades = FAMILIES[family];
    if (!shades) {
      if (name === "[asleep]" || name === "[not sampled]" || name === "") return isDark() ? "#29323d" : "#e3e7ed";
      return isDark() ? "#46515f" : "#c3cad4";
    }
    return shades[hashOf(name) % shades.length] ?? "";
  }
  function hashOf(text, seed = 0) {
    let hash = seed;
    for (let index = 0; index < text.length; index++) hash = Math.imul(hash, 31) + text.charCodeAt(index) >>> 0;
    return hash;
  }
  function inkOn(colour) {
    const [red = 0, green = 0, blue = 0] = [1, 3, 5].map((at2) => parseInt(colour.slice(at2, at2 + 2), 16));
    return 0.3 * red + 0.59 * green + 0.11 * blue > 128 ? "#101820" : "#ffffff";
  }
  var WAIT = "#c4290a";
  function hatching(pen) {
    const tile = new OffscreenCanvas(6, 6);
    const brush = tile.getContext("2d");
    brush.fillStyle = WAIT;
    brush.fillRect(0, 0, 6, 6);
    brush.fillStyle = "#ffd9cc";
    for (let x = 0; x < 6; x++) brush.fillRect(x, 5 - x, 1, 1);
    return pen.createPattern(tile, "repeat") ?? WAIT;
  }
  function stipple(pen) {
    const tile = new OffscreenCanvas(4, 4);
    const brush = tile.getContext("2d");
    brush.fillStyle = "#ffffff90";
    for (const at2 of [0, 2]) brush.fillRect(at2, at2, 1, 1);
    return pen.createPattern(tile, "repeat") ?? "transparent";
  }

  // src/dom.ts
  function byId(id) {
    return document.getElementById(id);
  }
  function make(tag, className = "", ...children) {
    const element = document.createElement(tag);
    if (className) element.className = className;
    element.append(...children);
    return element;
  }
  function swatch(colour) {
    const element = make("span", "swatch");
    element.style.background = colour;
    return element;
  }
  function button(key, className, action, ...children) {
    const element = make("button", className, ...children);
    element.dataset["key"] = key;
    element.onclick = action;
    return element;
  }
  function fill(parent, ...children) {
    const focused = document.activeElement;
    const key = parent.contains(focused) ? focused?.dataset["key"] : void 0;
    parent.replaceChildren(...children);
    const successor = [...parent.querySelectorAll("[data-key]")].find((it) => it.dataset["key"] === key);
    successor?.focus({ preventScroll: true });
    renewTip();
  }
  function grid(className, heads, rows) {
    const cells = heads.map((head) => head instanceof HTMLTableCellElement ? head : make("th", "", head));
    return make("table", className, make("thead", "", make("tr", "", ...cells)), make("tbody", "", ...rows));
  }
  function line(...cells) {
    return make("tr", "", ...cells.map((cell) => make("td", "", cell)));
  }
  function markStale(element, isStale) {
    element.setAttribute("aria-busy", String(isStale));
  }
  function showError(error) {
    byId("error").textContent = error instanceof Error ? error.message : String(error);
    byId("error").hidden = error === null;
  }
  function begin(canvas3, width3, height) {
    const size = { width: Math.round(width3 * devicePixelRatio), height: Math.round(height * devicePixelRatio) };
    if (canvas3.width !== size.width || canvas3.height !== size.height) Object.assign(canvas3, size);
    Object.assign(canvas3.style, { width: `${width3}px`, height: `${height}px` });
    const pen = canvas3.getContext("2d");
    pen.reset();
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "11px system-ui, sans-serif";
    pen.textBaseline = "middle";
    return pen;
  }
  function writeName(pen, name, x, y, room) {
    let text = name.slice(0, 300);
    const excess = () => pen.measureText(text).width / room;
    while (excess() > 1 && /^\w+::/.test(text)) text = text.replace(/^\w+::/, "");
    if (excess() > 1) text = text.slice(0, Math.max(0, Math.floor(text.length / excess()) - 2)) + "…";
    if (text.length > 3 || text === name) pen.fillText(text, x, y, room);
  }
  var explainers = /* @__PURE__ */ new WeakMap();
  var pointer = null;
  function explain(canvas3, lines2) {
    explainers.set(canvas3, lines2);
  }
  function renewTip() {
    const [element, x = 0, y = 0] = [byId("tip"), pointer?.clientX, pointer?.clientY];
    const under = pointer && document.elementFromPoint(x, y);
    const box = under?.closest("[aria-busy=true]") ? void 0 : under?.getBoundingClientRect();
    const lines2 = (under && box && explainers.get(under)?.(x - box.left, y - box.top)) ?? [];
    element.hidden = lines2.length === 0;
    element.replaceChildren(...lines2.map((line3) => make("div", "", line3)));
    if (element.hidden) return;
    element.style.left = "0";
    const place = (at2, size, room) => `${at2 + 14 + size < room ? at2 + 14 : Math.max(0, at2 - 14 - size)}px`;
    element.style.top = place(y, element.offsetHeight, innerHeight);
    element.style.left = place(x, element.offsetWidth, innerWidth);
  }
  for (const kind of ["mousemove", "mouseleave"]) {
    document.documentElement.addEventListener(kind, (event) => {
      pointer = kind === "mousemove" && !event.buttons ? event : null;
      renewTip();
    });
  }

  // src/state.ts
  var DEFAULTS = {
    /** `before` for the earlier of two runs. */
    run: "",
    from: 0,
    to: 0,
    tab: "",
    find: "",
    order: "",
    /** The tracks that are folded or unfolded against their default. */
    toggled: "",
    /** `all` if every level of nested calls is shown, however many there are. */
    lanes: "",
    scroll: 0,
    /** The framed place, as its row, start and end. */
    mark: "",
    /** The one whose chain of waits is drawn, from 1. */
    finding: 0,
    function: "",
    /** The path that fills the flame graph, as a hash of its names. */
    focus: "",
    scope: "",
    basis: "elapsed",
    weight: "bytes",
    sort: "-self_ns",
    theme: ""
  };
  var SHORTEST_NS = 100;
  var GESTURE_MS = 600;
  var state = parse(location.href);
  var end_ns = 0;
  var render = () => void 0;
  var [pending, timer] = [0, 0];
  var isNewStep = false;
  var last = { gesture: "", at: 0 };
  function parse(address2) {
    const given = new URLSearchParams(new URL(address2).hash.slice(1));
    const values = Object.entries(DEFAULTS).map(([name, usual]) => {
      const text = given.get(name);
      return [name, typeof usual === "number" ? Number(text) || 0 : text ?? usual];
    });
    return Object.fromEntries(values);
  }
  function read(address2) {
    const { run: run2 } = state;
    [isNewStep, last] = [false, { gesture: "", at: 0 }];
    Object.assign(state, parse(address2));
    if (state.run !== run2) location.reload();
    else show(state.from, state.to > state.from ? state.to : end_ns);
  }
  function addressOfView(changes2 = {}) {
    const usual = { ...DEFAULTS, to: end_ns };
    const changed = Object.entries({ ...state, ...changes2 }).filter(([name, value]) => value !== usual[name]);
    const hash = new URLSearchParams(changed.map(([name, value]) => [name, String(value)])).toString();
    return location.origin + location.pathname + location.search + (hash && `#${hash}`);
  }
  function write() {
    const address2 = addressOfView();
    if (address2 !== location.href) history[isNewStep ? "pushState" : "replaceState"](null, "", address2);
    isNewStep = false;
  }
  function step(gesture = "") {
    const goesOn = gesture !== "" && gesture === last.gesture && performance.now() - last.at < GESTURE_MS;
    last = { gesture, at: performance.now() };
    if (goesOn) return;
    write();
    isNewStep = true;
  }
  function start(duration_ns, onChange) {
    end_ns = Math.max(duration_ns + 1, SHORTEST_NS);
    render = onChange;
    addEventListener("hashchange", (event) => read(event.newURL));
    read(location.href);
  }
  function update(changes2 = {}) {
    Object.assign(state, changes2);
    clearTimeout(pending);
    pending = setTimeout(render);
    clearTimeout(timer);
    timer = setTimeout(write, isNewStep ? 0 : 100);
  }
  function go(changes2) {
    step();
    update(changes2);
  }
  function sought() {
    return state.find.trim().toLowerCase();
  }
  function show(from_ns, to_ns) {
    const length_ns = Math.round(Math.min(Math.max(to_ns - from_ns, SHORTEST_NS), end_ns));
    const from = Math.round(Math.min(Math.max(from_ns, 0), end_ns - length_ns));
    update({ from, to: from + length_ns });
  }
  function showAll() {
    go({ focus: "", mark: "", finding: 0, scope: "" });
    show(0, Infinity);
  }
  function zoom(factor, anchor) {
    const before_ns = state.to - state.from;
    const length_ns = Math.max(before_ns * factor, SHORTEST_NS);
    const from_ns = state.from + (before_ns - length_ns) * anchor;
    step("zoom");
    show(from_ns, from_ns + length_ns);
  }
  function pan(widths) {
    const step_ns = (state.to - state.from) * widths;
    step("pan");
    show(state.from + step_ns, state.to + step_ns);
  }

  // src/connection.ts
  var PATIENCE_MS = 2e3;
  var PROBE_MS = 4e3;
  var RETRY_MS = 500;
  var FORBIDDEN = 403;
  var SILENT = "The server does not answer. Is `skewline view` still running, and the tunnel open? This page keeps trying.";
  var REFUSED = "This address lacks the token of the server that is running now.";
  var line2 = new AbortController();
  var check = null;
  function pause(ms) {
    return new Promise((resolve) => setTimeout(resolve, ms));
  }
  function currentToken() {
    const given = new URLSearchParams(location.search).get("token") ?? "";
    const replaced = (sessionStorage.getItem("replaced") ?? "").split(" ");
    return replaced.includes(given) && sessionStorage.getItem("token") || given;
  }
  function urlOf(route, query = {}) {
    const all = new URLSearchParams({ token: currentToken() });
    for (const [name, value] of Object.entries({ ...query, run: state.run })) all.set(name, String(value));
    return `api/${route}?${all.toString()}`;
  }
  async function probe() {
    for (; ; ) {
      const response = await fetch(urlOf("progress"), { signal: AbortSignal.timeout(PROBE_MS) }).catch(() => null);
      byId("outage").hidden = response !== null && response.status !== FORBIDDEN;
      if (byId("outage").hidden) return;
      byId("trouble").textContent = response ? REFUSED : SILENT;
      line2.abort();
      line2 = new AbortController();
      await pause(RETRY_MS);
    }
  }
  function reach() {
    return check ??= probe().finally(() => check = null);
  }
  async function attempt(url) {
    const watch = setInterval(() => void reach(), PATIENCE_MS);
    try {
      const response = await fetch(url, { signal: line2.signal });
      return response.status === FORBIDDEN ? null : [response, await response.text()];
    } catch {
      return null;
    } finally {
      clearInterval(watch);
    }
  }
  async function ask(route, query = {}) {
    for (; ; ) {
      const [response, text] = await attempt(urlOf(route, query)) ?? [];
      if (response?.ok && text) return JSON.parse(text);
      if (response) throw new Error(text);
      await Promise.all([reach(), pause(RETRY_MS)]);
    }
  }
  var address = byId("address");
  address.oninput = () => address.setCustomValidity("");
  byId("outage").onsubmit = (event) => {
    event.preventDefault();
    const [, port, token] = /^\s*(?:http:\/\/)?(?:127\.0\.0\.1|localhost|\[::1\]):(\d+)\/?\?token=(\w+)/.exec(address.value) ?? [];
    if (!port || !token) {
      address.setCustomValidity("That is not an address that `skewline view` prints.");
      address.reportValidity();
      return;
    }
    const target = new URL(addressOfView());
    Object.assign(target, { search: `token=${token}` }, byId("trouble").textContent === SILENT && { port });
    const replaced = [sessionStorage.getItem("replaced"), new URLSearchParams(location.search).get("token")];
    sessionStorage.setItem("replaced", replaced.join(" "));
    sessionStorage.setItem("token", token);
    if (target.origin === location.origin && target.search === location.search) location.reload();
    else location.replace(target);
  };

  // src/units.ts
  var TIME_UNITS = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"], [1, "ns"]];
  function figure(value) {
    const size = Math.abs(value);
    if (size !== 0 && (size < 1e-3 || size >= 1e7)) return value.toExponential(2);
    return size >= 100 ? count(value) : String(Number(value.toPrecision(3)));
  }
  function count(value) {
    return Math.round(value).toLocaleString("en-US");
  }
  function counted(value, noun) {
    return `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
  }
  function unitOf(ns) {
    return TIME_UNITS.find(([size]) => ns >= size) ?? TIME_UNITS[3];
  }
  function duration(ns) {
    const [size, unit] = unitOf(ns);
    return `${figure(ns / size)} ${unit}`;
  }
  function moment(ns, step_ns, scale_ns = ns) {
    const [size, unit] = unitOf(scale_ns);
    const digits = Math.ceil(Math.log10(size / Math.max(step_ns, 1)) - 1e-9);
    return `${(ns / size).toFixed(Math.max(digits, 0))} ${unit}`;
  }
  function bytes(value) {
    const power = Math.min(Math.floor(Math.log10(Math.max(value, 1)) / 3), 4);
    return `${figure(value / 1e3 ** power)} ${["B", "kB", "MB", "GB", "TB"][power] ?? ""}`;
  }
  function percent(share) {
    return `${(100 * share).toFixed(share < 0.1 ? 1 : 0)}%`;
  }

  // src/table.ts
  var MOST_ROWS = 200;
  var COLUMNS = [
    ["name", "Function", "A click on a name shows the function"],
    ["calls", "Calls", "Only recorded calls are counted"],
    ["self_ns", "Self", "Elapsed time without callees; ≈ marks what is inferred from samples"],
    ["total_ns", "Total", "Elapsed time with callees"],
    ["self_cpu_ns", "Self CPU", "Sampled CPU time without callees"],
    ["total_cpu_ns", "Total CPU", "Sampled CPU time with callees"]
  ];
  function functionTable(profile) {
    const sign = state.sort.startsWith("-") ? -1 : 1;
    const [key] = COLUMNS.find(([key2]) => key2 === state.sort.replace("-", "")) ?? COLUMNS[2];
    const rows = profile.functions.filter((row) => row.name.toLowerCase().includes(sought())).sort((a, b) => sign * (key === "name" ? a.name.localeCompare(b.name) : a[key] - b[key]));
    if (rows.length === 0) return make("p", "empty", "No such function ran in this range.");
    const heads = COLUMNS.map(([own, label, meaning]) => {
      const isDescending = own === key ? sign > 0 : own !== "name";
      const head = make("th", "", button(`sort ${own}`, "", () => update({ sort: (isDescending ? "-" : "") + own }), label));
      head.title = meaning;
      if (own === key) head.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      return head;
    });
    const more = `${count(rows.length - MOST_ROWS)} more; sort or search to see them.`;
    const whole = grid("functions", heads, rows.slice(0, MOST_ROWS).map(lineOf));
    return make("div", "", whole, rows.length > MOST_ROWS ? make("p", "empty", more) : "");
  }
  function link(name, key = name) {
    const element = button(key, "link", () => go({ function: name }), name);
    element.title = name;
    element.setAttribute("aria-current", String(name === state.function));
    return element;
  }
  function lineOf(row) {
    const name = make("span", "", swatch(colourOf(row.family, row.name)), link(row.name), make("small", "", row.module ?? ""));
    const elapsed = [row.self_ns, row.total_ns].map((ns) => ns && (row.is_sampled ? "≈ " : "") + duration(ns));
    const cpu = [row.self_cpu_ns, row.total_cpu_ns].map((ns) => ns && duration(ns));
    return line(name, ...[row.calls && count(row.calls), ...elapsed, ...cpu].map((text) => text || "–"));
  }

  // src/bottomup.ts
  var MOST_ROWS2 = 200;
  var unfolded = /* @__PURE__ */ new Set();
  function bottomUp({ functions, frames }, redraw2) {
    const own = (times2) => state.basis === "cpu" ? times2.self_cpu_ns : times2.self_ns;
    const all_ns = functions.reduce((sum2, row) => sum2 + own(row), 0);
    const byPath = new Map(frames.map((frame2) => [frame2.path, frame2]));
    const sum = (parts) => parts.reduce((all, [ns]) => all + ns, 0);
    const rows = [];
    const addRow = (depth, ns, ...label) => {
      const cell = make("span", "", ...label);
      cell.style.paddingLeft = `${14 * depth}px`;
      rows.push(line(cell, duration(ns), percent(ns / all_ns)));
    };
    const add = (name, key, depth, ns, parts) => {
      const callers = /* @__PURE__ */ new Map();
      for (const [ns2, { parent }] of parts) {
        const caller = byPath.get(parent);
        if (caller && !callers.get(caller.function)?.push([ns2, caller])) callers.set(caller.function, [[ns2, caller]]);
      }
      const fold = button(`fold ${key}`, "fold", () => {
        if (!unfolded.delete(key)) unfolded.add(key);
        redraw2();
      });
      fold.disabled = callers.size === 0;
      fold.ariaLabel = `Callers of ${name}`;
      if (callers.size > 0) fold.setAttribute("aria-expanded", String(unfolded.has(key)));
      addRow(depth, ns, fold, link(name, key));
      if (!unfolded.has(key)) return;
      for (const [index, own2] of [...callers].sort((a, b) => sum(b[1]) - sum(a[1]))) {
        const caller = functions[index]?.name ?? "";
        add(caller, `${key}
${caller}`, depth + 1, sum(own2), own2);
      }
      if (ns - sum(parts) > ns / 200) addRow(depth + 2, ns - sum(parts), "Paths that are too small to list");
    };
    const wanted = [...functions.entries()].filter(([, row]) => own(row) > 0 && row.name.toLowerCase().includes(sought()));
    for (const [index, row] of wanted.sort((a, b) => own(b[1]) - own(a[1])).slice(0, MOST_ROWS2)) {
      const parts = frames.filter((frame2) => frame2.function === index && own(frame2) > 0).map((frame2) => [own(frame2), frame2]);
      add(row.name, row.name, 0, own(row), parts);
    }
    if (rows.length === 0) return make("p", "empty", "No such function has time of this kind in this range.");
    return grid("", ["Function, and under it its callers", "Self", "Share"], rows);
  }

  // src/flame.ts
  var ROW_PX = 19;
  var MOST_ROWS3 = 200;
  function flameOfProfile(profile, width3) {
    const time = (totals) => state.basis === "cpu" ? totals.total_cpu_ns : totals.total_ns;
    if (time(profile) === 0) return make("p", "empty", "No time of this kind was recorded in this range.");
    const frames = [{ ...profile, path: 0, parent: -1, function: -1, family: "other" }, ...profile.frames].map((frame2) => {
      const own = profile.functions[frame2.function];
      const name = own?.name ?? `All: ${duration(time(profile))}`;
      const origin = own?.is_sampled ? ["Inferred from samples"] : [];
      const tip = () => [`${duration(time(frame2))}, ${percent(time(frame2) / time(profile))} of all`, ...origin];
      return { path: frame2.path, parent: frame2.parent, name, size: time(frame2), colour: colourOf(frame2.family, name), tip };
    });
    return flame(frames, width3);
  }
  function flame(frames, width3) {
    const byPath = new Map(frames.map((frame2) => [frame2.path, frame2]));
    const root = byPath.get(0);
    const hashes = /* @__PURE__ */ new Map([[0, 0]]);
    for (const { path, parent, name } of frames.slice(1)) hashes.set(path, hashOf(`/${name}`, hashes.get(parent)));
    const focusOf = (frame2) => frame2 === root ? "" : (hashes.get(frame2.path) ?? 0).toString(36);
    const top = frames.find((frame2) => frame2.size > 0 && focusOf(frame2) === state.focus) ?? root;
    const callersOf = (frame2) => {
      const callers = [];
      for (let caller = byPath.get(frame2.parent); caller; caller = byPath.get(caller.parent)) callers.push(caller);
      return callers.reverse();
    };
    const tiles = layOut(frames, top, callersOf(top), width3);
    const found = new Set(frames.filter((frame2) => sought() && frame2.name.toLowerCase().includes(sought())));
    const leading = new Set([...found].flatMap(callersOf));
    const canvas3 = make("canvas");
    const deepest = tiles.reduce((most, tile) => tile.width >= 4 || found.has(tile.frame) ? Math.max(most, tile.depth) : most, 0);
    const pen = begin(canvas3, width3, ROW_PX * (1 + deepest));
    pen.strokeStyle = variable("ink");
    pen.lineWidth = 1.5;
    for (const { frame: frame2, x, width: width4, depth } of tiles) {
      const isFaded2 = sought() !== "" && !found.has(frame2) && !leading.has(frame2);
      pen.globalAlpha = isFaded2 ? 0.25 : 1;
      pen.fillStyle = frame2.colour;
      pen.beginPath();
      pen.roundRect(x, depth * ROW_PX, Math.max(width4 - 1, 0.6), ROW_PX - 1, 2);
      pen.fill();
      pen.globalAlpha = 1;
      if (found.has(frame2) || frame2.name === state.function) pen.stroke();
      pen.fillStyle = isFaded2 ? variable("ink") : inkOn(frame2.colour);
      if (width4 > 28) writeName(pen, frame2.name, x + 4, (depth + 0.5) * ROW_PX, width4 - 9);
    }
    const frameAt = (x, y) => tiles.find((tile) => tile.depth === Math.floor(y / ROW_PX) && tile.x <= x && x < tile.x + tile.width)?.frame;
    explain(canvas3, (x, y) => [frameAt(x, y)].flatMap((frame2) => frame2 ? [frame2.name, ...frame2.tip()] : []));
    canvas3.onclick = (event) => {
      const frame2 = frameAt(event.offsetX, event.offsetY) ?? root;
      go({ focus: focusOf(frame2), function: frame2 === root ? "" : frame2.name });
    };
    if (top === root) return canvas3;
    const note = `Only ${top.name} is shown, which is ${percent(top.size / root.size)} of all. `;
    return make("div", "", make("p", "focus", note, button("all", "", () => go({ focus: "" }), "Show all")), canvas3);
  }
  function layOut(frames, top, callers, width3) {
    const children = /* @__PURE__ */ new Map();
    for (const frame2 of frames.toSorted((a, b) => b.size - a.size)) {
      if (!children.get(frame2.parent)?.push(frame2)) children.set(frame2.parent, [frame2]);
    }
    const tiles = callers.map((frame2, depth) => ({ frame: frame2, x: 0, width: width3, depth }));
    const place = (frame2, x, depth) => {
      const own = width3 * frame2.size / top.size;
      if (own >= 1 && depth < callers.length + MOST_ROWS3) {
        tiles.push({ frame: frame2, x, width: own, depth });
        children.get(frame2.path)?.reduce((at2, child) => place(child, at2, depth + 1), x);
      }
      return x + own;
    };
    place(top, 0, callers.length);
    return tiles;
  }

  // src/changes.ts
  var MOST_ROWS4 = 50;
  var SLOWER = ["#f6c9b0", "#ee9a6e", "#d95f27"];
  var FASTER = ["#c3def3", "#86bbe3", "#337fbd"];
  function change([before, after]) {
    const size = Math.abs(after - before);
    const relative = before === 0 ? "new" : after === 0 ? "gone" : percent(size / before);
    return `${after < before ? "−" : "+"}${duration(size)} (${relative})`;
  }
  function describe(times_ns) {
    return `${duration(times_ns[0])} → ${duration(times_ns[1])}, ${change(times_ns)}`;
  }
  function shade([before, after]) {
    const shades = after > before ? SLOWER : FASTER;
    const part = Math.abs(after - before) / Math.max(before, after);
    return shades[Math.min(Math.floor(part * 4), shades.length - 1)] ?? "";
  }
  function graph(title, frames, width3) {
    if (frames.length === 0) return [];
    const outermost = frames.filter((frame2) => frame2.parent === 0);
    const all_ns = [0, 1].map((side) => outermost.reduce((sum, frame2) => sum + (frame2.times_ns[side] ?? 0), 0));
    const flames = frames.map(({ path, parent, name, times_ns, is_changed }) => ({
      path,
      parent,
      name,
      // The sum shows a path that is gone as well as one that is new.
      size: times_ns[0] + times_ns[1],
      colour: is_changed ? shade(times_ns) : colourOf("other", "same"),
      tip: () => [describe(times_ns), ...is_changed ? [] : ["That is within the noise"]]
    }));
    const root = { path: 0, parent: -1, name: `${title}: ${describe(all_ns)}`, size: all_ns[0] + all_ns[1], colour: colourOf("other"), tip: () => [] };
    return [flame([root, ...flames], width3)];
  }
  function changes({ elapsed_ns, cpu, timed, changes: changes2, gaps }, width3) {
    const key = [swatch(SLOWER[2] ?? ""), "Slower ", swatch(FASTER[2] ?? ""), "Faster ", swatch(colourOf("other", "same")), "Within the noise. "];
    const rows = changes2.slice(0, MOST_ROWS4).map(({ path, kind, times_ns }, index) => {
      const place = path.length > 1 ? `under ${path.at(-2) ?? ""}, ` : "";
      const name = make("span", "", link(path.at(-1) ?? "", String(index)), make("small", "", place + kind));
      name.title = path.join(" > ");
      return line(name, duration(times_ns[0]), duration(times_ns[1]), change(times_ns));
    });
    return make(
      "div",
      "",
      make("p", "focus", make("strong", "", `The processes that did work took ${describe(elapsed_ns)}.`)),
      make("p", "focus", ...key, "A width is the time of both whole runs together."),
      ...gaps.map((gap) => make("p", "focus warn", gap)),
      ...graph("CPU time", cpu, width3),
      ...graph("Time in recorded calls and sleeps", cpu.length === 0 || timed.some((frame2) => frame2.is_changed) ? timed : [], width3),
      rows.length > 0 ? grid("changes", ["What changed", "Before", "After", "Change"], rows) : make("p", "empty", "No function or wait is known to have changed by more than noise.")
    );
  }

  // src/feed.ts
  var REST_MS = 150;
  var Feed = class {
    /** `show` returns whether more effort would give a better answer. A request first waits for `delayMs`. */
    constructor(route, show2, delayMs = 0) {
      this.route = route;
      this.show = show2;
      this.delayMs = delayMs;
    }
    route;
    show;
    delayMs;
    /** The last answer, which may be to an earlier query. */
    answer = null;
    wanted = null;
    answered = "";
    version = "";
    busy = { quick: false, fine: false };
    hasFailed = false;
    timer = 0;
    /** Whether the answer is not to the query that is wanted. */
    get isStale() {
      return JSON.stringify(this.wanted) !== this.answered;
    }
    /** A new `epoch` means that the same query may have a new answer. */
    want(query, epoch2) {
      const version = JSON.stringify([query, epoch2]);
      if (version === this.version) return;
      this.version = version;
      this.wanted = query;
      clearTimeout(this.timer);
      if (this.delayMs > 0) this.timer = setTimeout(() => this.fetch("quick"), this.delayMs);
      else this.fetch("quick");
    }
    take(answer, query, isFine) {
      if (this.hasFailed) showError(null);
      [this.answer, this.answered, this.hasFailed] = [answer, JSON.stringify(query), false];
      return this.show(answer, query, isFine);
    }
    fetch(effort) {
      const { wanted, version } = this;
      if (!wanted || this.busy[effort] && effort === "quick") return;
      if (this.busy[effort]) return this.refine();
      this.busy[effort] = true;
      ask(this.route, effort === "fine" ? { ...wanted, fine: 1 } : wanted).finally(() => this.busy[effort] = false).then((answer) => {
        const isCurrent = version === this.version;
        if (effort === "fine") {
          if (isCurrent) this.take(answer, wanted, true);
        } else if (this.take(answer, wanted, false) && isCurrent) this.refine();
        else if (!isCurrent) this.fetch("quick");
      }).catch((error) => {
        this.hasFailed = true;
        showError(error);
        if (version !== this.version) this.fetch("quick");
      });
    }
    refine() {
      this.timer = setTimeout(() => this.fetch("fine"), REST_MS);
    }
  };

  // src/rows.ts
  var run;
  var epoch = 0;
  var sorted = { order: "", epoch: -1, rows: [], numbers: [] };
  function setRun(newer) {
    run = newer;
    epoch++;
  }
  function current() {
    if (sorted.order !== state.order || sorted.epoch !== epoch) {
      const numbers = run.orders[state.order] ?? [...run.rows.keys()];
      sorted = { order: state.order, epoch, numbers, rows: numbers.map((row) => run.rows[row]) };
    }
    return sorted;
  }
  function shownRows() {
    return current().rows;
  }
  function positionOf(row) {
    return state.order ? current().numbers.indexOf(row) : row;
  }
  function labelOf(row) {
    return run.rows[row]?.label ?? "";
  }
  function sortedBy(position) {
    const times2 = { waiting: run.diagnosis?.waiting_ns, caused: run.diagnosis?.caused_ns }[state.order];
    return times2?.[current().numbers[position] ?? -1];
  }

  // src/folding.ts
  var MOST_PARTS = 32;
  var MOST_TRACKS = 256;
  var FEW_THREADS = 2;
  var LEADERS = 16;
  function isHeading(fold) {
    return fold.isOpen === true && fold.end - fold.start > 1;
  }
  function folds() {
    const [rows, toggled] = [shownRows(), new Set(state.toggled.split("_"))];
    const all = [];
    const add = (start3, end, level, isUsuallyOpen, name) => {
      const [row, id, count2] = [rows[start3], `${start3}-${end}`, end - start3];
      const isOpen = count2 === 1 && row.kind !== "thread" ? null : isUsuallyOpen !== toggled.has(id);
      const rest = state.order ? `and ${count2 - 1} more` : `to ${rows[end - 1]?.label ?? ""}`;
      const label = name ?? (count2 === 1 ? row.label : `${row.label} ${rest}`);
      all.push({ id, start: start3, end, level, row, label, isOpen });
      if (isOpen && count2 > 1) divide(start3, end, level + 1);
    };
    const divide = (start3, end, level) => {
      const isFew = level === 0 && end - start3 <= 2 * MOST_PARTS;
      const size = isFew ? 1 : 2 ** Math.max(0, Math.ceil(Math.log2((end - start3) / MOST_PARTS)));
      for (let first = start3; first < end; first += size) {
        add(first, Math.min(first + size, end), level, start3 === 0 && level === 0 && end <= FEW_THREADS);
      }
    };
    let start2 = 0;
    rows.forEach((row, index) => {
      const [next, count2] = [rows[index + 1], index + 1 - start2];
      if (next?.group === row.group && next.kind === row.kind) return;
      if (start2 === 0 && state.order && count2 > 2 * MOST_PARTS) {
        divide(0, LEADERS, 0);
        add(LEADERS, count2, 0, false);
      } else if (start2 === 0 || row.kind === "stream") divide(start2, index + 1, 0);
      else add(start2, index + 1, 0, false, count2 > 1 ? `${row.group} (${count2})` : row.group);
      start2 = index + 1;
    });
    return all;
  }
  function toggle(id) {
    const before = state.toggled.split("_").filter(Boolean);
    const ids = before.includes(id) ? before.filter((other) => other !== id) : [...before, id];
    do
      update({ toggled: ids.join("_") });
    while (folds().length > MOST_TRACKS && ids.shift());
  }
  function shownFolds() {
    return folds().slice(0, MOST_TRACKS);
  }
  function foldOf(all, position) {
    return all.find((fold) => fold.start <= position && position < fold.end && !isHeading(fold));
  }
  function reveal(position, isNested) {
    for (let turn = 0; turn < 8; turn++) {
      const fold = foldOf(folds(), position);
      if (fold?.isOpen !== false || fold.end - fold.start === 1 && !isNested) return;
      toggle(fold.id);
    }
  }

  // src/matrix.ts
  var [LEFT_PX, TOP_PX] = [70, 36];
  var SHADES = ["#dcecf8", "#b4d6f0", "#86bbe3", "#589dd3", "#337fbd", "#1b619e", "#0d4679"];
  function matrices(all, width3, height) {
    const kinds = Object.entries(all.cells);
    if (kinds.length === 0) return make("p", "empty", "No point-to-point or one-sided message was sent in this range.");
    const title = (kind) => make("p", "focus", kind === "get" ? "Gets, from the rank that has the data to the one that fetches it" : `The data of ${kind}s`);
    return make("div", "", ...kinds.flatMap(([kind, cells]) => [title(kind), matrix(all, cells, width3, height - 30)]));
  }
  function matrix({ ranks, ranks_per_cell }, cells, width3, height) {
    const side = Math.ceil(ranks / ranks_per_cell);
    const cellHeight = Math.max(Math.min(Math.floor((height - TOP_PX) / side), 72), 6);
    const cellWidth = Math.max(Math.min(Math.floor((width3 - LEFT_PX - 130) / side), 2 * cellHeight), 4);
    const [valueAt, written] = state.weight === "count" ? [2, count] : [3, bytes];
    const most = Math.max(...cells.map((cell) => cell[valueAt]), 1);
    const shades = isDark() ? SHADES.toReversed() : SHADES;
    const canvas3 = make("canvas");
    const pen = begin(canvas3, width3, TOP_PX + Math.max(side * cellHeight, 16 * shades.length));
    pen.fillStyle = variable("page");
    pen.fillRect(LEFT_PX, TOP_PX, side * cellWidth, side * cellHeight);
    pen.textAlign = "center";
    for (const cell of cells) {
      const [x, y] = [LEFT_PX + cell[1] * cellWidth, TOP_PX + cell[0] * cellHeight];
      const colour = shades[Math.max(Math.ceil(cell[valueAt] / most * shades.length) - 1, 0)] ?? "";
      pen.fillStyle = colour;
      pen.fillRect(x, y, cellWidth - 1, cellHeight - 1);
      pen.fillStyle = inkOn(colour);
      if (cellWidth > 56) pen.fillText(written(cell[valueAt]), x + cellWidth / 2, y + cellHeight / 2);
    }
    pen.fillStyle = variable("faint");
    pen.fillText("To rank", LEFT_PX + side * cellWidth / 2, 7);
    pen.fillText("From", 16, TOP_PX + side * cellHeight / 2);
    for (let index = 0; index < side; index++) {
      const rank = String(index * ranks_per_cell);
      if (index % Math.ceil(40 / cellWidth) === 0) pen.fillText(rank, LEFT_PX + (index + 0.5) * cellWidth, TOP_PX - 10);
      if (index % Math.ceil(16 / cellHeight) === 0) pen.fillText(rank, LEFT_PX - 18, TOP_PX + (index + 0.5) * cellHeight);
    }
    pen.textAlign = "left";
    shades.forEach((colour, index) => {
      const [x, y] = [LEFT_PX + side * cellWidth + 20, TOP_PX + 16 * (shades.length - 1 - index)];
      pen.fillStyle = colour;
      pen.fillRect(x, y, 14, 16);
      pen.fillStyle = variable("faint");
      if (index % 3 === 0) pen.fillText(`≤ ${written(most * (index + 1) / shades.length)}`, x + 20, y + 8);
    });
    const who = (index) => {
      const first = index * ranks_per_cell;
      return ranks_per_cell > 1 ? `ranks ${first}-${Math.min(first + ranks_per_cell, ranks) - 1}` : `rank ${first}`;
    };
    explain(canvas3, (x, y) => {
      const [from, to] = [Math.floor((y - TOP_PX) / cellHeight), Math.floor((x - LEFT_PX) / cellWidth)];
      const cell = cells.find((cell2) => cell2[0] === from && cell2[1] === to);
      return cell ? [`${who(from)} → ${who(to)}`, `${counted(cell[2], "message")}, ${bytes(cell[3])}`] : [];
    });
    return canvas3;
  }

  // src/details.ts
  var DELAY_MS = 80;
  var [panel, tabs] = [byId("panel"), [...byId("tabs").querySelectorAll("button")]];
  var scopesShown = "";
  var lookShown = "";
  function redraw(answer) {
    draw();
    return answer !== null && "is_coarse" in answer && answer.is_coarse === true;
  }
  var profiles = new Feed("profile", redraw, DELAY_MS);
  var messages = new Feed("matrix", redraw, DELAY_MS);
  var comparisons = new Feed("comparison", redraw);
  function currentTab() {
    const isComparing = run.runs.length > 1;
    const known = tabs.find(({ value }) => value === state.tab && (isComparing || value !== "changes"));
    return known?.value ?? (isComparing ? "changes" : "flame");
  }
  function currentFeed() {
    return { messages, changes: comparisons }[currentTab()] ?? profiles;
  }
  function renderDetails() {
    const [range, tab] = [{ from: state.from, to: state.to }, currentTab()];
    const folds2 = shownFolds().filter((fold) => fold.row.kind === "thread");
    if (!folds2.some((fold) => fold.id === state.scope)) state.scope = "";
    if (tab === "changes") comparisons.want({}, 0);
    else if (tab === "messages") messages.want(range, epoch);
    else profiles.want({ ...range, rows: state.scope, order: state.scope && state.order }, epoch);
    const scopes = folds2.map((fold) => fold.id + fold.label).join();
    if (scopes !== scopesShown) {
      scopesShown = scopes;
      byId("scope").replaceChildren(new Option("All working threads", ""), ...folds2.map((fold) => new Option(fold.label, fold.id)));
    }
    for (const button2 of tabs) {
      button2.setAttribute("aria-current", String(button2.value === tab));
      button2.hidden = button2.value === "changes" && run.runs.length < 2;
    }
    for (const name of ["scope", "basis", "weight"]) byId(name).value = state[name];
    byId("scope").hidden = currentFeed() !== profiles;
    byId("basis").hidden = tab !== "flame" && tab !== "bottom-up";
    byId("weight").hidden = tab !== "messages";
    markStale(panel, currentFeed().isStale);
    const look = JSON.stringify([{ ...state, from: 0, to: 0, scroll: 0 }, isDark(), panel.clientWidth, innerHeight]);
    if (look !== lookShown) draw();
    lookShown = look;
  }
  function content() {
    const [width3, height, profile] = [panel.clientWidth - 20, panel.clientHeight - 20, profiles.answer];
    switch (currentTab()) {
      case "changes":
        return comparisons.answer && changes(comparisons.answer, width3);
      case "messages":
        return messages.answer && matrices(messages.answer, width3, height);
      case "functions":
        return profile && functionTable(profile);
      case "bottom-up":
        return profile && bottomUp(profile, draw);
      default:
        return profile && flameOfProfile(profile, width3);
    }
  }
  function draw() {
    markStale(panel, currentFeed().isStale);
    fill(panel, content() ?? make("p", "empty", "Reading the run…"));
    byId("note").textContent = currentFeed() === profiles && profiles.answer?.is_coarse ? "Refining…" : "";
  }
  for (const tab of tabs) tab.onclick = () => go({ tab: tab.value });
  for (const name of ["scope", "basis", "weight"]) {
    const select = byId(name);
    select.onchange = () => update({ [name]: select.value });
  }

  // src/subtracks.ts
  var SUBTRACK_PX = 16;
  var THINNEST_PX = 12;
  var SAMPLES_PX = 9;
  var depths = /* @__PURE__ */ new Map();
  function layOut2(folds2, picture2, roomPx) {
    const [NEIGHBOURS, LEAST_LANES] = [3, 4];
    const nested = folds2.filter((fold) => fold.isOpen && !isHeading(fold));
    for (const { id } of nested) depths.set(id + state.order, Math.max(depthOf(id), picture2?.tracks.get(id)?.stack.length ?? 0));
    if (state.lanes === "all") return strips(folds2, picture2, SUBTRACK_PX, Infinity);
    const bare = strips(folds2, picture2, 0, 0);
    const others = bare.filter(({ fold }) => !nested.includes(fold)).slice(0, NEIGHBOURS);
    const freePx = [...others, ...bare.filter(({ fold }) => nested.includes(fold))].reduce((px, strip) => px - strip.height, roomPx - 1);
    const lanes2 = nested.reduce((sum, { id }) => sum + depthOf(id), 0);
    const lanePx = Math.min(Math.max(Math.floor(freePx / Math.max(lanes2, 1)) - 1, THINNEST_PX), SUBTRACK_PX);
    const mostLanes = lanes2 * (lanePx + 1) <= freePx ? Infinity : Math.floor(freePx / (lanePx + 1) / nested.length);
    return strips(folds2, picture2, lanePx, Math.max(mostLanes, LEAST_LANES));
  }
  function depthOf(id) {
    return depths.get(id + state.order) ?? 1;
  }
  function firstLane(track, excess) {
    const varies = (boxes) => {
      const areas = /* @__PURE__ */ new Map();
      for (const [first2, end, bottom, top, label] of boxes) areas.set(label, (areas.get(label) ?? 0) + (end - first2) * (top - bottom));
      return Math.max(...areas.values()) < 0.7 * 1e3 * (track?.columns ?? 0);
    };
    const first = excess > 0 ? track?.stack.findIndex(varies) ?? 0 : 0;
    return first < 0 ? Math.min(excess, Math.max((track?.stack.length ?? 0) - 1, 0)) : Math.min(Math.max(first - 1, 0), excess);
  }
  function strips(folds2, picture2, lanePx, mostLanes) {
    const bandPx = folds2.length > 20 ? 16 : 26;
    let y = 0;
    return folds2.map((fold) => {
      const [track, top, subtracks] = [picture2?.tracks.get(fold.id), y, []];
      const add = (kind, height, boxes = []) => {
        subtracks.push({ kind, y, height, boxes });
        y += height + 1;
      };
      const lanes2 = Math.min(depthOf(fold.id), mostLanes);
      const hiddenLanes = fold.isOpen ? Math.max((track?.stack.length ?? 0) - lanes2, 0) : 0;
      if (isHeading(fold)) y += 28;
      else if (fold.row.kind === "level" || fold.row.kind === "rate") y += 52;
      else {
        y += 3;
        add("critical", 3, track?.critical);
        add("band", bandPx, track?.band);
        add("waits", 7, track?.waits);
        if (fold.isOpen) {
          y += 2;
          const first = lanes2 > 0 ? firstLane(track, hiddenLanes) : 0;
          for (let lane = first; lane < first + lanes2; lane++) add("stack", lanePx, track?.stack[lane]);
          y += SAMPLES_PX + 2;
        }
      }
      return { fold, y: top, height: y - top, subtracks, hiddenLanes, ...track && { track } };
    });
  }
  function columnAt(picture2, track, time_ns) {
    return Math.floor((time_ns - picture2.from_ns) / (picture2.to_ns - picture2.from_ns) * track.columns);
  }
  function functionAt({ track, subtracks }, picture2, time_ns, y) {
    const subtrack = subtracks.find((it) => (it.kind === "band" || it.kind === "stack") && it.y <= y && y <= it.y + it.height);
    if (!track || !subtrack) return void 0;
    const [column, level] = [columnAt(picture2, track, time_ns), 1e3 * (1 - (y - subtrack.y) / subtrack.height)];
    const box = subtrack.boxes.find(([first, end, bottom, top]) => first <= column && column < end && bottom <= level && level <= top);
    return box && track.labels[box[4]]?.name;
  }
  function unitOf2(fold) {
    return fold.row.detail + (fold.row.kind === "rate" ? "/s" : "");
  }
  function describeArrow(arrow, label) {
    const title = `${arrow.kind} of ${bytes(arrow.bytes)}: ${label(arrow.from)} → ${label(arrow.to)}`;
    const time = `Received after ${duration(arrow.to_ns - arrow.from_ns)}, tag ${arrow.tag}`;
    return arrow.kind === "send" ? [title, time] : [title];
  }
  function describe2(strip, picture2, time_ns, y, pixel_ns) {
    const { track, fold } = strip;
    if (!track) return [];
    const column_ns = (picture2.to_ns - picture2.from_ns) / track.columns;
    const column = columnAt(picture2, track, time_ns);
    const where = `${fold.label}, at ${moment(time_ns, pixel_ns)}`;
    const value = track.values[column];
    if (typeof value === "number") return [`${figure(value)} ${unitOf2(fold)}`, where];
    const nameOf = (index) => {
      const label = track.labels[index];
      return label?.name || `Other functions (${label?.family ?? ""})`;
    };
    if (y > strip.y + strip.height - SAMPLES_PX - 2) {
      const sample = track.samples.find(([at_ns]) => Math.abs(at_ns - time_ns) < 3 * pixel_ns);
      if (sample) return [`Sample in ${nameOf(sample[1])}`, where];
    }
    const subtrack = strip.subtracks.find((subtrack2) => subtrack2.y <= y && y <= subtrack2.y + subtrack2.height);
    if (!subtrack) return [];
    const boxesAt = ({ boxes }) => boxes.filter(([first, end]) => first <= column && column < end).sort((a, b) => b[3] - b[2] - (a[3] - a[2]));
    const [box, ...others] = boxesAt(subtrack);
    if (!box) return [];
    const share = ([, , bottom, top, label]) => `${percent((top - bottom) / 1e3)} ${nameOf(label)}`;
    if (others.length > 0 || box[3] - box[2] < 995) {
      return [...[box, ...others].map(share), `of ${duration(column_ns)}; ${where}`];
    }
    const isCut = box[0] === 0 || box[1] === track.columns;
    const length = `${isCut ? "At least" : "About"} ${duration((box[1] - box[0]) * column_ns)}`;
    const outer = strip.subtracks.filter(({ kind, y: y2 }) => kind === "stack" && y2 < subtrack.y);
    const callers = outer.flatMap((subtrack2) => boxesAt(subtrack2).slice(0, 1).map((box2) => `in ${nameOf(box2[4])}`));
    const origin = track.labels[box[4]]?.is_sampled ? ["Inferred from samples, and not a recorded call"] : [];
    if (nameOf(box[4]) === "[asleep]") origin.push("Off the CPU: asleep, or ready without a core");
    return [nameOf(box[4]), `${length}; ${where}`, ...origin, ...callers.reverse().slice(0, 6)];
  }

  // src/draw.ts
  function xOf(time_ns, width3) {
    return (time_ns - state.from) / (state.to - state.from) * width3;
  }
  function drawRuler(pen, width3, height) {
    const least_ns = (state.to - state.from) * 110 / width3;
    const power = 10 ** Math.floor(Math.log10(least_ns));
    const step_ns = power * ([1, 2, 5].find((factor) => factor * power >= least_ns) ?? 10);
    pen.fillStyle = variable("faint");
    for (let tick = Math.ceil(state.from / step_ns); tick * step_ns < state.to; tick++) {
      const [x, text] = [Math.round(xOf(tick * step_ns, width3)), moment(tick * step_ns, step_ns, state.to)];
      pen.fillRect(x, 7, 1, height - 7);
      if (x + 5 + pen.measureText(text).width < width3) pen.fillText(text, x + 5, height / 2 + 1);
    }
  }
  function drawStrips(pen, width3, strips3, picture2) {
    const [line3, ink, waits, dots] = [variable("line"), variable("ink"), hatching(pen), stipple(pen)];
    for (const strip of strips3) {
      pen.fillStyle = line3;
      pen.fillRect(0, strip.y, width3, 1);
      const { track } = strip;
      if (!track || !picture2) continue;
      const column_ns = (picture2.to_ns - picture2.from_ns) / track.columns;
      const ratio = devicePixelRatio;
      const edge = (column) => {
        const x = Math.min(Math.max(xOf(picture2.from_ns + column * column_ns, width3), -2), width3 + 2);
        return Math.round(x * ratio) / ratio;
      };
      for (const subtrack of strip.subtracks) {
        drawBoxes(pen, subtrack, track, edge, { critical: ink, waits }[subtrack.kind]);
        if (subtrack.kind === "band" || subtrack.kind === "stack") drawLabels(pen, subtrack, track, edge, dots);
      }
      pen.fillStyle = ink;
      for (const [time_ns] of strip.fold.isOpen ? track.samples : []) {
        pen.fillRect(Math.round(xOf(time_ns, width3)) - 1, strip.y + strip.height - SAMPLES_PX + 1, 2, 5);
      }
      drawCounter(pen, strip, track, edge);
    }
  }
  function isFaded(label) {
    return sought() !== "" && !label.is_found;
  }
  function drawBoxes(pen, subtrack, track, edge, fill2) {
    const colours = track.labels.map((label) => colourOf(label.family, label.name));
    let inUse = -1;
    for (const [first, end, bottom, top, index] of subtrack.boxes) {
      const [x, label] = [edge(first), track.labels[index]];
      const [width3, height] = [edge(end) - x, (top - bottom) / 1e3 * subtrack.height];
      if (width3 <= 0 || !label) continue;
      if (index !== inUse) {
        pen.globalAlpha = isFaded(label) ? 0.2 : 1;
        pen.fillStyle = fill2 ?? colours[index] ?? "";
        inUse = index;
      }
      pen.fillRect(x, subtrack.y + subtrack.height * (1 - top / 1e3), width3, height);
    }
    pen.globalAlpha = 1;
  }
  function drawLabels(pen, { boxes, y, height }, track, edge, dots) {
    const wide = boxes.filter(([first, end]) => edge(end) - edge(first) >= 4);
    pen.fillStyle = dots;
    for (const [first, end, bottom, top] of wide.filter((box) => track.labels[box[4]]?.is_sampled)) {
      pen.fillRect(edge(first), y + height * (1 - top / 1e3), edge(end) - edge(first), (top - bottom) / 1e3 * height);
    }
    for (const [first, end, bottom, top, index] of wide) {
      const [x, width3, label] = [edge(first), edge(end) - edge(first), track.labels[index]];
      if (!label || width3 <= 44 || top - bottom <= 950) continue;
      pen.fillStyle = isFaded(label) ? variable("ink") : inkOn(colourOf(label.family, label.name));
      writeName(pen, label.name, Math.max(x, 0) + 4, y + height / 2 + 0.5, width3 - 8);
    }
  }
  function drawCounter(pen, strip, track, edge) {
    const known = track.values.filter((value) => value !== null);
    if (known.length === 0) return;
    const [least, most] = [Math.min(...known), Math.max(...known)];
    const [low, high] = [Math.min(least, 0), Math.max(most, 0)];
    const yOf = (value) => strip.y + strip.height - 3 - (value - low) / (high - low || 1) * (strip.height - 20);
    pen.fillStyle = variable("accent");
    track.values.forEach((value, column) => {
      if (value === null) return;
      const [x, width3] = [edge(column), edge(column + 1) - edge(column)];
      pen.globalAlpha = 0.3;
      pen.fillRect(x, yOf(value), width3, yOf(0) - yOf(value));
      pen.globalAlpha = 1;
      pen.fillRect(x, yOf(value) - 1, width3, 2);
    });
    pen.fillStyle = variable("faint");
    pen.fillText(`${figure(least)} to ${figure(most)} ${unitOf2(strip.fold)}`, 4, strip.y + 10);
  }
  function drawArrows(pen, lines2, isBold) {
    pen.fillStyle = pen.strokeStyle = variable(isBold ? "chain" : "ink");
    pen.globalAlpha = isBold ? 1 : lines2.length > 60 ? 0.3 : 0.6;
    pen.lineWidth = isBold ? 2.5 : 1;
    for (const [x0, y0, x1, y1] of lines2) {
      const [angle, head] = [Math.atan2(y1 - y0, x1 - x0), isBold ? 12 : 8];
      pen.beginPath();
      pen.moveTo(x0, y0);
      pen.lineTo(x1, y1);
      pen.stroke();
      pen.beginPath();
      pen.moveTo(x1, y1);
      for (const side of [-0.4, 0.4]) pen.lineTo(x1 - head * Math.cos(angle + side), y1 - head * Math.sin(angle + side));
      pen.fill();
    }
    pen.globalAlpha = 1;
  }
  function distance([x0, y0, x1, y1], x, y) {
    const [dx, dy] = [x1 - x0, y1 - y0];
    const along = Math.min(Math.max(((x - x0) * dx + (y - y0) * dy) / (dx * dx + dy * dy || 1), 0), 1);
    return Math.hypot(x0 + along * dx - x, y0 + along * dy - y);
  }

  // src/names.ts
  var FAMILY_NAMES = {
    compute: "Compute",
    mpi: "MPI",
    sync: "Synchronisation",
    kernel: "Kernel",
    gpu: "GPU",
    copy: "Copy",
    other: "Asleep or other",
    sampled: "From samples",
    wait: "Waiting",
    critical: "Critical path"
  };
  var scroller = byId("scroller");
  var shown = [];
  var namesShown = "";
  var scrolledTo = 0;
  function showNames(strips3) {
    const isAlone = ({ fold }) => fold.end - fold.start === 1;
    const timeOf = (strip) => isAlone(strip) ? sortedBy(strip.fold.start) : void 0;
    const version = JSON.stringify(strips3.map((strip) => [strip.fold.id, strip.fold.label, strip.fold.isOpen, strip.height, strip.hiddenLanes, timeOf(strip)]));
    shown = strips3;
    if (version === namesShown) return;
    namesShown = version;
    fill(byId("names"), ...strips3.map((strip) => {
      const [{ fold, height }, time_ns] = [strip, timeOf(strip)];
      const time = time_ns === void 0 ? "" : make("small", "", duration(time_ns));
      const name = button(fold.id, "", () => fold.isOpen !== null && toggle(fold.id), make("span", "", fold.label), time);
      if (strip.hiddenLanes > 0) name.append(make("em", "", `${counted(strip.hiddenLanes, "level")} left out`));
      name.id = `fold-${fold.id}`;
      name.title = isAlone(strip) ? `${fold.label}
${fold.row.detail}` : fold.label;
      name.style.height = `${height}px`;
      name.style.paddingLeft = `${8 + 8 * fold.level}px`;
      if (fold.isOpen !== null) name.setAttribute("aria-expanded", String(fold.isOpen));
      return name;
    }));
  }
  function showLegend(picture2) {
    const tracks = [...picture2?.tracks.values() ?? []];
    const present = new Set(tracks.flatMap((track) => track.labels.flatMap((label) => [label.family, label.is_sampled ? "sampled" : ""])));
    if (!tracks.some((track) => track.critical.length > 0)) present.delete("critical");
    const special = {
      sampled: `radial-gradient(#fff 25%, ${colourOf("compute")} 30%) 0 0 / 4px 4px`,
      wait: `repeating-linear-gradient(135deg, ${WAIT} 0 3px, #ffd9cc 3px 4px)`,
      critical: `linear-gradient(transparent 35%, ${variable("ink")} 35% 65%, transparent 65%)`
    };
    const families = Object.entries(FAMILY_NAMES).filter(([family]) => present.has(family));
    byId("legend").replaceChildren(
      ...families.map(([family, name]) => make("span", "", swatch(special[family] ?? colourOf(family)), name))
    );
  }
  function showScroll() {
    if (scroller.scrollTop === scrolledTo) scroller.scrollTop = state.scroll;
    else state.scroll = Math.round(scroller.scrollTop);
    scrolledTo = scroller.scrollTop;
    const tracks = shown.filter(({ fold }) => !isHeading(fold));
    const hidden = {
      above: tracks.filter(({ y, height }) => y + height < scrolledTo + 12),
      below: tracks.filter(({ y }) => y + 12 > scrolledTo + scroller.clientHeight)
    };
    for (const [side, strips3] of Object.entries(hidden)) {
      byId(side).hidden = strips3.length === 0;
      byId(side).textContent = `${side === "above" ? "↑" : "↓"} ${counted(strips3.length, "row")} ${side}`;
    }
  }
  function scrollBy(screens) {
    scroller.scrollTop += screens * scroller.clientHeight;
  }
  scroller.onscroll = () => {
    if (scroller.scrollTop === scrolledTo) return;
    showScroll();
    update();
  };
  byId("above").onclick = () => scrollBy(-0.8);
  byId("below").onclick = () => scrollBy(0.8);

  // src/timeline.ts
  var RULER_PX = 24;
  var CLICK_PX = 3;
  var LATE_MS = 300;
  var canvas = byId("tracks");
  var newest = null;
  var picture = null;
  var strips2 = [];
  var lines = [];
  var width = 1;
  var [frame, lateness] = [0, 0];
  var isRefining = false;
  var indexing = "";
  var selection = null;
  var rowsToShow = [];
  var feed = new Feed("timeline", (answer, query, isFine) => {
    const ids = String(query["rows"]).replaceAll("n", "").split(",");
    const tracks = new Map(answer.tracks.map((track, index) => [ids[index] ?? "", track]));
    const [from_ns, to_ns] = [Number(query["from"]), Number(query["to"])];
    newest = [{ from_ns, to_ns, tracks, arrows: answer.arrows }, String(query["order"])];
    isRefining = !isFine && answer.tracks.some((track) => track.is_coarse);
    draw2();
    canvas.dataset["shows"] = `${from_ns}-${to_ns}`;
    return isRefining;
  });
  function renderTimeline(progress) {
    indexing = progress;
    width = Math.max(byId("scroller").clientWidth - byId("names").offsetWidth, 50);
    const wanted = shownFolds().filter((fold) => !isHeading(fold));
    const rows = wanted.map((fold) => fold.id + (fold.isOpen ? "n" : "")).join(",");
    feed.want({ from: state.from, to: state.to, width, rows, order: state.order, find: sought() }, epoch);
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(draw2);
  }
  function goTo(place, chain = []) {
    go({ toggled: "", finding: 0, mark: [place.row, place.from_ns, place.to_ns].join("_") });
    rowsToShow = [place.row, ...chain.map((link2) => link2.row)];
    for (const row of rowsToShow.toReversed()) reveal(positionOf(row), row === place.row);
    const times_ns = [place, ...chain].flatMap((span) => [span.from_ns, span.to_ns]);
    const [from_ns, to_ns] = [Math.min(...times_ns), Math.max(...times_ns)];
    const margin_ns = (to_ns - from_ns) * (chain.length > 0 ? 0.25 : 0.75);
    show(from_ns - margin_ns, to_ns + margin_ns);
  }
  function stripOf(row) {
    const folds2 = strips2.map((strip) => strip.fold);
    return strips2[folds2.indexOf(foldOf(folds2, positionOf(row)))];
  }
  function between(rows, times_ns) {
    const [from, to] = rows.map((row) => stripOf(row)?.subtracks[1]);
    if (!from || !to || from === to) return null;
    const [y0, y1] = from.y < to.y ? [from.y + from.height - 4, to.y + 4] : [from.y + 4, to.y + to.height - 4];
    return [xOf(times_ns[0], width), y0, xOf(times_ns[1], width), y1];
  }
  function messageLines(arrows) {
    return arrows.flatMap((arrow) => {
      const line3 = between([arrow.from, arrow.to], [arrow.from_ns, arrow.to_ns]);
      return line3 ? [[line3, () => describeArrow(arrow, labelOf)]] : [];
    });
  }
  function chainLines() {
    const chain = run.diagnosis?.findings[state.finding - 1]?.chain ?? [];
    return chain.flatMap(({ row, cause, from_ns, to_ns }, index) => {
      const at2 = (share) => from_ns + (to_ns - from_ns) * (0.2 + 0.7 * (index + share) / chain.length);
      const line3 = cause === null ? null : between([cause, row], [at2(0), at2(0.5)]);
      return line3 ? [[line3, () => [`${labelOf(row)} waits for ${labelOf(cause ?? 0)}`, duration(to_ns - from_ns)]]] : [];
    });
  }
  function draw2() {
    cancelAnimationFrame(frame);
    picture = newest?.[1] === state.order ? newest[0] : null;
    const roomPx = parseFloat(getComputedStyle(byId("scroller")).maxHeight);
    strips2 = layOut2(shownFolds(), picture, roomPx);
    const height = strips2.reduce((sum, strip) => sum + strip.height, 1);
    const pen = begin(canvas, width, height);
    drawRuler(begin(byId("ruler"), width, RULER_PX), width, RULER_PX);
    drawStrips(pen, width, strips2, picture);
    const [messages2, chain] = [messageLines(picture?.arrows ?? []), chainLines()];
    drawArrows(pen, messages2.map(([line3]) => line3), false);
    drawArrows(pen, chain.map(([line3]) => line3), true);
    lines = [...chain, ...messages2];
    pen.strokeStyle = pen.fillStyle = variable("ink");
    const [row = -1, ...span_ns] = state.mark ? state.mark.split("_").map(Number) : [];
    const marked = stripOf(row);
    if (marked) {
      const [left2 = 0, right = 0] = span_ns.map((ns) => Math.min(Math.max(xOf(ns, width), -9), width + 9));
      pen.lineWidth = 1.5;
      pen.setLineDash([5, 3]);
      pen.strokeRect(left2, marked.y + 2, right - left2, marked.height - 3);
    }
    if (selection) {
      pen.globalAlpha = 0.2;
      pen.fillRect(selection[0], 0, selection[1] - selection[0], height);
    }
    showNames(strips2);
    scrollToWanted(roomPx);
    showScroll();
    showLegend(picture);
    showBar();
    renewTip();
  }
  function scrollToWanted(roomPx) {
    const [first, ...others] = rowsToShow.flatMap((row) => stripOf(row) ?? []);
    if (!first) return;
    const top = Math.min(first.y, ...others.map((strip) => strip.y));
    const scroll = Math.round(Math.max(0, Math.min(Math.max(top - 30, first.y + first.height - roomPx), first.y)));
    if (!feed.isStale) rowsToShow = [];
    if (scroll !== state.scroll) update({ scroll });
  }
  function showBar() {
    const length_ns = state.to - state.from;
    const [from = "", to = ""] = [state.from, state.to].map((ns) => moment(ns, length_ns / 100, state.to));
    byId("range").textContent = `${from} to ${to} (${duration(length_ns)})`;
    byId("unmark").hidden = !state.mark;
    const hint = picture?.arrows === null ? "Zoom in to see messages" : "";
    clearTimeout(lateness);
    if (feed.isStale) lateness = setTimeout(() => byId("status").textContent = "Waiting for the server…", LATE_MS);
    else byId("status").textContent = indexing || (isRefining ? "Refining…" : hint);
  }
  function stripAt(y) {
    return strips2.find((strip) => y < strip.y + strip.height);
  }
  function timeAt(x) {
    return state.from + x / width * (state.to - state.from);
  }
  explain(canvas, (x, y) => {
    const near = lines.find(([line3]) => distance(line3, x, y) < 3);
    if (near) return near[1]();
    const strip = stripAt(y);
    return strip && picture ? describe2(strip, picture, timeAt(x), y, timeAt(1) - timeAt(0)) : [];
  });
  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    const [dx = 0, dy = 0] = [event.deltaX, event.deltaY].map((delta) => delta * (event.deltaMode ? 30 : 1));
    if (event.shiftKey || Math.abs(dx) > Math.abs(dy)) pan((dx || dy) / width);
    else zoom(Math.exp(dy / 300), event.offsetX / width);
  }, { passive: false });
  canvas.onpointerdown = (down) => {
    if (down.button !== 0) return;
    const [{ from, to }, { offsetX: x, offsetY: y }] = [state, down];
    let isDrag = false;
    canvas.setPointerCapture(down.pointerId);
    canvas.onpointermove = (move) => {
      const moved = move.clientX - down.clientX;
      if (!isDrag && Math.abs(moved) < CLICK_PX) return;
      if (!isDrag && !down.shiftKey) step();
      isDrag = true;
      if (down.shiftKey) {
        selection = [x + Math.min(moved, 0), x + Math.max(moved, 0)];
        update();
      } else show(from - moved / width * (to - from), to - moved / width * (to - from));
    };
    canvas.onpointerup = canvas.onpointercancel = (up) => {
      const strip = !isDrag && up.type === "pointerup" ? stripAt(y) : void 0;
      const name = strip && picture && functionAt(strip, picture, timeAt(x), y);
      if (name) go({ function: name });
      if (selection) {
        step();
        show(timeAt(selection[0]), timeAt(selection[1]));
      }
      canvas.onpointermove = canvas.onpointerup = canvas.onpointercancel = selection = null;
    };
  };

  // src/findings.ts
  var shown2 = [];
  function renderFindings() {
    const { diagnosis, gaps } = run;
    if (shown2[0] === run && shown2[1] === state.finding) return;
    shown2 = [run, state.finding];
    const nothing = make("p", "empty", diagnosis ? "Nothing stands out in this run." : "Reading the run…");
    fill(byId("findings"), ...diagnosis?.findings.length ? diagnosis.findings.map(card) : [nothing]);
    const section = (id, title, parts) => byId(id).replaceChildren(...parts.length > 0 ? [make("h2", "", title), ...parts] : []);
    section("efficiency", "Efficiency", diagnosis?.efficiency ? [tree(diagnosis.efficiency)] : []);
    section("overhead", "Overhead", diagnosis?.overhead ? [make("p", "", diagnosis.overhead)] : []);
    section("gaps", "Missing from this run", gaps.map((gap) => make("p", "", gap)));
  }
  function card(found, index) {
    const { kind, finding, cost_ns, advice, place, chain } = found;
    const title = kind.replaceAll("-", " ").replace(/^(mpi|gpu|io|gil)\b|^./, (start2) => start2.toUpperCase());
    const head = make("span", "head", make("span", "", title), make("span", "", duration(cost_ns)));
    const open = () => {
      if (place) goTo(place, chain);
      update({ finding: index + 1, function: found.function ?? "", focus: "" });
    };
    const element = button(String(index), "finding", open, head, make("span", "", finding), make("span", "advice", advice));
    element.disabled = !place;
    element.setAttribute("aria-current", String(state.finding === index + 1));
    if (state.finding === index + 1) {
      const links = chain.flatMap(({ row, cause, from_ns, to_ns }) => cause === null ? [] : [make("span", "", `${labelOf(row)} waits ${duration(to_ns - from_ns)} for ${labelOf(cause)}`)]);
      if (links.length > 0) element.append(make("span", "chain", ...links));
    } else if (place) element.append(make("span", "go", `Show the worst case, in ${labelOf(place.row)} →`));
    return element;
  }
  function tree({ columns, factors }) {
    const rows = factors.map(({ depth, name, values }) => {
      const label = make("div", "", depth > 0 ? name.replace(" efficiency", "") : name);
      label.style.paddingLeft = `${10 * depth}px`;
      return line(label, ...values.map(([value, isPoor]) => make("span", isPoor ? "poor" : "", `${Math.round(100 * value)}%`)));
    });
    return grid("", columns.length > 1 ? ["", ...columns] : [], rows);
  }

  // src/function.ts
  var MOST_NEIGHBOURS = 8;
  var SPREAD_PX = 40;
  var times = new Feed("function", (answer) => {
    drawTimes();
    return answer?.is_coarse ?? false;
  }, DELAY_MS);
  var sources = new Feed("source", (files) => {
    markStale(byId("source"), sources.isStale);
    const none = make("p", "empty", "No source line is known for it, or for its callers. Your own code has lines if it is built with -g.");
    fill(byId("source"), ...files.length > 0 ? files.flatMap(listing) : [none]);
    return false;
  });
  var [nameShown, lookShown2] = ["", ""];
  function renderFunction() {
    const name = state.function;
    byId("function").hidden = name === "";
    if (name !== nameShown) {
      nameShown = byId("name").textContent = byId("name").title = name;
      fill(byId("what-if"), button("predict", "", () => void predict(name), "Predict the gain of changing it"));
    }
    if (name === "") return;
    times.want({ from: state.from, to: state.to, name, rows: state.scope, order: state.scope && state.order }, epoch);
    sources.want({ name }, 0);
    markStale(byId("times"), times.isStale);
    markStale(byId("source"), sources.isStale);
    const look = JSON.stringify([isDark(), byId("times").clientWidth]);
    if (look !== lookShown2) drawTimes();
    lookShown2 = look;
  }
  function drawTimes() {
    const { answer } = times;
    markStale(byId("times"), times.isStale);
    if (!answer || answer.total_ns === 0 && answer.calls === 0) {
      return fill(byId("times"), make("p", "empty", answer ? "None of these threads runs it in this range." : "Reading the run…"));
    }
    const { total_ns, self_ns, calls, is_coarse, is_sampled, is_cpu } = answer;
    const origin = is_sampled ? ", as inferred from samples" : calls > 0 ? `, with ${counted(calls, "call")}` : "";
    const summed = answer.spread.length > 1 ? ", summed over threads" : "";
    const total = `It takes ${is_coarse || is_sampled ? "about " : ""}${duration(total_ns)}${is_cpu ? " of CPU time" : ""} in this range${summed}${origin}. Of that, ${duration(self_ns)} is its own.`;
    const neighbours = (title, all) => {
      const sorted2 = Object.entries(all).sort((a, b) => b[1] - a[1]);
      const rows = sorted2.slice(0, MOST_NEIGHBOURS).map(([name, ns]) => line(link(name, title + name), duration(ns), percent(ns / total_ns)));
      if (sorted2.length > rows.length) rows.push(line(`and ${sorted2.length - rows.length} smaller ones`, "", ""));
      return rows.length > 0 ? grid("neighbours", [title, "Time", "Share"], rows) : "";
    };
    fill(byId("times"), make("p", "", total), ...spread(answer.spread), neighbours("Callers", answer.callers), neighbours("Callees", answer.callees));
  }
  function spread(all) {
    if (all.length < 2) return [];
    const greatest = (some) => some.reduce((most, own) => own[1] > most[1] ? own : most);
    const [[row, most_ns], width3] = [greatest(all), byId("times").clientWidth - 20];
    const size = Math.ceil(all.length / Math.max(width3 / 3, 1));
    const bars = Array.from({ length: Math.ceil(all.length / size) }, (_, index) => greatest(all.slice(index * size, (index + 1) * size)));
    const [canvas3, barPx] = [make("canvas"), Math.min(width3 / bars.length, 40)];
    const pen = begin(canvas3, width3, SPREAD_PX);
    pen.fillStyle = variable("accent");
    bars.forEach(([, ns], index) => {
      const height = 1 + (SPREAD_PX - 1) * ns / (most_ns || 1);
      pen.fillRect(index * barPx, SPREAD_PX - height, barPx - 1, height);
    });
    explain(canvas3, (x) => [bars[Math.floor(x / barPx)]].flatMap((bar) => bar ? [labelOf(bar[0]), duration(bar[1])] : []));
    const least_ns = all.reduce((least, [, ns]) => Math.min(least, ns), Infinity);
    const mean_ns = all.reduce((sum, [, ns]) => sum + ns, 0) / all.length;
    const text = `Over ${counted(all.length, "thread")}, the least is ${duration(least_ns)}, the mean ${duration(mean_ns)}, and the most ${duration(most_ns)}, in ${labelOf(row)}.`;
    return [make("p", "", text), canvas3];
  }
  function listing({ function: owner, path, warning, lines: lines2 }) {
    const most_ns = lines2.reduce((most, { margin }) => Math.max(most, margin?.total_cpu_ns ?? 0, margin?.wait_ns ?? 0), 1);
    const figures = lines2.map(({ margin }) => {
      const [loop_ns, bits = null] = margin?.in_loop ?? [];
      const loop = loop_ns ? `${duration(loop_ns)}${bits === null ? "" : bits === 0 ? ", scalar" : `, ${bits} bits`}` : "";
      return [...[margin?.self_cpu_ns, margin?.total_cpu_ns, margin?.wait_ns].map((ns) => ns ? duration(ns) : ""), loop];
    });
    const isUsed = (_, column) => figures.some((texts) => texts[column]);
    const rows = lines2.map(({ number, text, margin }, index) => {
      const row = line(...(figures[index] ?? []).filter(isUsed), String(number), make("code", "", text));
      row.classList.toggle("after-gap", number > (lines2[index - 1]?.number ?? number) + 1);
      row.style.setProperty("--heat", `${30 * Math.max(margin?.total_cpu_ns ?? 0, margin?.wait_ns ?? 0) / most_ns}%`);
      return row;
    });
    const table = grid("listing", [...["CPU self", "CPU total", "Waiting", "Loop"].filter(isUsed), "Line", ""], rows);
    return [make("p", "path", owner === state.function ? path : `It is called from ${owner}, in ${path}`), ...warning ? [make("p", "warn", warning)] : [], make("div", "wide", table)];
  }
  async function predict(name) {
    fill(byId("what-if"), make("p", "empty", "Replaying the run…"));
    const parts = await ask("what-if", { name }).then(({ title, rows, assumptions }) => {
      const lines2 = rows.map(({ change: change2, before_ns, after_ns }) => line(change2, duration(after_ns), percent(Math.round(1e3 * (before_ns - after_ns) / before_ns) / 1e3 || 0)));
      const assumed = make("details", "", make("summary", "", "What this assumes"), ...assumptions.map((text) => make("p", "", text)));
      return [make("p", "", `The ${title} is ${duration(rows[0]?.before_ns ?? 0)}.`), grid("predictions", ["With", "It is", "Saved"], lines2), assumed];
    }, (error) => [make("p", "warn", error.message)]);
    if (name === state.function) fill(byId("what-if"), ...parts);
  }
  byId("close").onclick = () => go({ function: "" });

  // src/overview.ts
  var LEAST_THREADS = 5;
  var HEIGHT_PX = 64;
  var canvas2 = byId("overview");
  var feed2 = new Feed("overview", () => {
    draw3();
    return false;
  });
  var [left, width2] = [0, 1];
  function renderOverview() {
    if (run.diagnosis) feed2.want({}, epoch);
    draw3();
  }
  function draw3() {
    const bands = feed2.answer ?? [];
    canvas2.hidden = (bands.at(-1)?.rows.end ?? 0) < LEAST_THREADS;
    if (canvas2.hidden) return;
    left = byId("names").offsetWidth;
    width2 = byId("scroller").clientWidth - left;
    const [pen, bandPx] = [begin(canvas2, left + width2, HEIGHT_PX), HEIGHT_PX / bands.length];
    const worst = bands.reduce((most, band) => band.culprit[1] > most.culprit[1] ? band : most);
    const paint = (colour, sharesOf, height) => {
      pen.fillStyle = colour;
      bands.forEach((band, index) => sharesOf(band).forEach((share, column, all) => {
        const [x = 0, end = 0] = [column, column + 1].map((at2) => Math.round(left + at2 * width2 / all.length));
        pen.globalAlpha = share;
        if (share > 0) pen.fillRect(x, Math.round((index + 0.5) * bandPx - height / 2), end - x, Math.round(height));
      }));
      pen.globalAlpha = 1;
    };
    paint(WAIT, (band) => band.waiting.map((share) => 0.6 * share), bandPx);
    paint(variable("ink"), (band) => band.critical.map(([, share]) => share), Math.min(bandPx, 3));
    pen.fillStyle = variable("chain");
    bands.forEach(({ culprit: [, caused_ns] }, index) => {
      const length = 0.3 * left * caused_ns / (worst.culprit[1] || 1);
      pen.fillRect(left - 4 - length, index * bandPx, length, Math.max(bandPx - 1, 2));
    });
    pen.fillStyle = variable("faint");
    const texts = ["All threads", ...worst.culprit[1] > 0 ? ["Worst cause:", labelOf(worst.culprit[0])] : []];
    texts.forEach((text, index) => writeName(pen, text, 8, 14 + 18 * index, 0.7 * left - 14));
    const [from = 0, to = 0] = [state.from, state.to].map((ns) => left + ns / (run.duration_ns + 1) * width2);
    pen.strokeStyle = variable("accent");
    pen.lineWidth = 2;
    pen.strokeRect(from + 1, 1, Math.max(to - from - 2, 1), HEIGHT_PX - 2);
  }
  function at(x, y) {
    const bands = feed2.answer ?? [];
    const columns = bands[0]?.waiting.length ?? 1;
    return [bands[Math.floor(y / HEIGHT_PX * bands.length)], Math.floor((x - left) / width2 * columns), run.duration_ns / columns];
  }
  explain(canvas2, (x, y) => {
    const [band, column, column_ns] = at(x, y);
    if (!band) return [];
    const { rows: { start: start2, end }, culprit: [culprit, caused_ns] } = band;
    const who = labelOf(start2) + (end - start2 > 1 ? ` to ${labelOf(end - 1)}` : "");
    if (column < 0) return [who, `The work of ${labelOf(culprit)} makes others wait for ${duration(caused_ns)}`];
    const [row = 0, share = 0] = band.critical[column] ?? [];
    const waiting = `${percent(band.waiting[column] ?? 0)} waiting, at ${moment(column * column_ns, column_ns)}`;
    return [who, waiting, ...share > 0 ? [`The critical path runs through ${labelOf(row)}`] : []];
  });
  canvas2.onclick = ({ offsetX, offsetY }) => {
    const [band, column, column_ns] = at(offsetX, offsetY);
    if (!band) return;
    const [critical = 0, share = 0] = band.critical[column] ?? [];
    const [from_ns, to_ns] = column < 0 ? [0, run.duration_ns] : [Math.max(column - 4, 0) * column_ns, (column + 5) * column_ns];
    goTo({ row: share > 0 ? critical : band.culprit[0], cause: null, from_ns: Math.round(from_ns), to_ns: Math.round(to_ns) });
  };

  // src/main.ts
  var POLL_MS = 400;
  var [find, lanes] = [byId("find"), byId("lanes")];
  var [order, which] = [byId("order"), byId("which")];
  var prefersDark = matchMedia("(prefers-color-scheme: dark)");
  var KEYS = [
    [["w", "+", "="], () => zoom(1 / 1.5, 0.5)],
    [["s", "-"], () => zoom(1.5, 0.5)],
    [["a", "arrowleft"], () => pan(-0.2)],
    [["d", "arrowright"], () => pan(0.2)],
    [["arrowup"], () => scrollBy(-0.25)],
    [["arrowdown"], () => scrollBy(0.25)],
    [["0"], showAll],
    [["/"], () => find.select()],
    [["escape"], dismiss]
  ];
  function dismiss() {
    if (state.find) update({ find: "" });
    else go(state.mark ? { mark: "", finding: 0 } : { function: "", focus: "" });
  }
  function applyTheme() {
    const [{ dataset }, theme] = [document.documentElement, state.theme || (prefersDark.matches ? "dark" : "light")];
    if (dataset["theme"] === theme) return;
    dataset["theme"] = theme;
    byId("theme").textContent = isDark() ? "Light" : "Dark";
  }
  async function locate() {
    const place = await ask("locate", { find: sought() });
    if (place) goTo(place);
    find.setCustomValidity(place ? "" : "The timeline has no function of this name. `skewline report --view flat` also has those inside MPI.");
    if (find.reportValidity()) find.blur();
  }
  function onKey(event) {
    const [key, target] = [event.key.toLowerCase(), event.target];
    const isTaken = target.matches("input:not([type=checkbox])") || key.startsWith("arrow") && target.closest("select, aside, #lower");
    const action = KEYS.find(([keys]) => keys.includes(key))?.[1];
    if (!action || isTaken || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }
  function listen() {
    addEventListener("keydown", onKey);
    find.oninput = () => {
      find.setCustomValidity("");
      update({ find: find.value });
    };
    find.onkeydown = (event) => {
      if (event.key === "Enter" && sought()) locate().catch(showError);
    };
    order.onchange = () => go({ order: order.value, toggled: "", scope: "", scroll: 0 });
    lanes.onchange = () => update({ lanes: lanes.checked ? "all" : "" });
    which.onchange = () => location.assign(addressOfView({ run: which.value, from: 0, to: 0, toggled: "", scroll: 0, mark: "", finding: 0, scope: "" }));
    byId("reset").onclick = showAll;
    byId("unmark").onclick = () => go({ mark: "", finding: 0 });
    byId("theme").onclick = () => update({ theme: isDark() ? "light" : "dark" });
    prefersDark.onchange = window.onresize = () => update();
  }
  function showHeader() {
    const threads = run.rows.filter((row) => row.kind === "thread").length;
    const facts = [duration(run.duration_ns), run.ranks && counted(run.ranks, "rank"), counted(threads, "thread")];
    document.title = `Skewline: ${run.command}`;
    byId("command").textContent = byId("command").title = run.command;
    byId("facts").textContent = facts.filter(Boolean).join(" · ");
    const [before, after] = run.runs;
    which.hidden = after === void 0;
    which.replaceChildren(new Option(`Before: ${before ?? ""}`, "before"), new Option(`After: ${after ?? ""}`, ""));
    which.value = state.run;
  }
  function describe3(progress) {
    if (progress.is_complete) return "";
    return progress.stage === 0 ? `Estimate; indexing, ${progress.percent}%` : "Analysing waits…";
  }
  async function main() {
    applyTheme();
    setRun(await ask("run"));
    let { progress } = run;
    showHeader();
    listen();
    start(run.duration_ns, () => {
      applyTheme();
      if (find.value !== state.find) find.value = state.find;
      [order.value, order.disabled, lanes.checked] = [state.order, !run.diagnosis, state.lanes === "all"];
      renderTimeline(describe3(progress));
      renderOverview();
      renderFindings();
      renderFunction();
      renderDetails();
      document.body.dataset["indexed"] = String(progress.is_complete);
    });
    for (let turn = 1; !progress.is_complete; turn++) {
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
      progress = await ask("progress");
      if (progress.stage !== run.progress.stage) setRun(await ask("run"));
      else if (progress.stage === 0 && turn % 8 === 0) setRun(run);
      update();
    }
  }
  main().catch(showError);
})();

"use strict";
(() => {
  // src/api.ts
  async function ask(route, query = {}) {
    const all = new URLSearchParams(location.search);
    for (const [name, value] of Object.entries(query)) all.set(name, String(value));
    const response = await fetch(`api/${route}?${all.toString()}`).catch(() => {
      throw new Error("The server does not answer. Is `skewline view` still running, and the tunnel open?");
    });
    if (!response.ok) throw new Error(await response.text());
    return await response.json();
  }

  // src/colours.ts
  var FAMILIES = {
    compute: ["#5aa7dc", "#8cc4ec", "#2f78b9", "#b4daf2", "#74b3e8", "#9db7ea", "#7cc9d6"],
    mpi: ["#f0a030", "#eb9326", "#f6b95c"],
    sync: ["#b0457f", "#97356c"],
    kernel: ["#f3e97c"],
    gpu: ["#00785a", "#2aa583", "#7fd1b5"],
    copy: ["#f0a030", "#f6b95c"]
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
    let hash = 0;
    for (let index = 0; index < name.length; index++) hash = (hash * 31 + name.charCodeAt(index)) % 1000003;
    return shades[hash % shades.length] ?? "";
  }
  function inkOn(colour) {
    const [red = 0, green = 0, blue = 0] = [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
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
  function showError(error) {
    byId("error").textContent = error instanceof Error ? error.message : String(error);
    byId("error").hidden = false;
  }
  function begin(canvas2, width2, height) {
    const size = { width: Math.round(width2 * devicePixelRatio), height: Math.round(height * devicePixelRatio) };
    if (canvas2.width !== size.width || canvas2.height !== size.height) Object.assign(canvas2, size);
    Object.assign(canvas2.style, { width: `${width2}px`, height: `${height}px` });
    const pen = canvas2.getContext("2d");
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
  function tip(event, lines) {
    const element = byId("tip");
    element.hidden = lines.length === 0;
    element.replaceChildren(...lines.map((line2) => make("div", "", line2)));
    element.style.left = "0";
    const place = (at, size, room) => `${at + 14 + size < room ? at + 14 : Math.max(0, at - 14 - size)}px`;
    element.style.top = place(event.clientY, element.offsetHeight, innerHeight);
    element.style.left = place(event.clientX, element.offsetWidth, innerWidth);
  }
  function explain(canvas2, lines) {
    canvas2.onmousemove = (event) => tip(event, event.buttons ? [] : lines(event.offsetX, event.offsetY));
    canvas2.onmouseleave = (event) => tip(event, []);
  }

  // src/feed.ts
  var REST_MS = 150;
  var Feed = class {
    /** `show` returns whether more effort would give a better answer. */
    constructor(route, show2) {
      this.route = route;
      this.show = show2;
    }
    route;
    show;
    wanted = null;
    version = "";
    busy = { quick: false, fine: false };
    timer = 0;
    /** A new `epoch` means that the same query may have a new answer. */
    want(query, epoch) {
      const version = JSON.stringify([query, epoch]);
      if (version === this.version) return;
      this.version = version;
      this.wanted = query;
      clearTimeout(this.timer);
      this.fetch("quick");
    }
    fetch(effort) {
      const { wanted, version } = this;
      if (!wanted || this.busy[effort] && effort === "quick") return;
      if (this.busy[effort]) return this.refine();
      this.busy[effort] = true;
      ask(this.route, effort === "fine" ? { ...wanted, fine: 1 } : wanted).finally(() => this.busy[effort] = false).then((answer) => {
        const isCurrent = version === this.version;
        if (effort === "fine") {
          if (isCurrent) this.show(answer, wanted, true);
        } else if (this.show(answer, wanted, false) && isCurrent) this.refine();
        else if (!isCurrent) this.fetch("quick");
      }).catch(showError);
    }
    refine() {
      this.timer = setTimeout(() => this.fetch("fine"), REST_MS);
    }
  };

  // src/state.ts
  var DEFAULTS = {
    from: 0,
    to: 0,
    tab: "flame",
    find: "",
    /** The tracks that are folded or unfolded against their default. */
    toggled: "",
    scope: "",
    basis: "elapsed",
    weight: "bytes",
    sort: "-self_ns",
    theme: ""
  };
  var SHORTEST_NS = 100;
  var state = { ...DEFAULTS };
  var end_ns = SHORTEST_NS;
  var render = () => void 0;
  var [pending, timer] = [0, 0];
  function read(address) {
    const given = new URLSearchParams(new URL(address).hash.slice(1));
    for (const [name, usual] of Object.entries(DEFAULTS)) {
      const text = given.get(name);
      Object.assign(state, { [name]: typeof usual === "number" ? Number(text) || 0 : text ?? usual });
    }
    show(state.from, state.to > state.from ? state.to : end_ns);
  }
  function write() {
    const usual = { ...DEFAULTS, to: end_ns };
    const changed = Object.entries(state).filter(([name, value]) => value !== usual[name]);
    const hash = new URLSearchParams(changed.map(([name, value]) => [name, String(value)])).toString();
    history.replaceState(null, "", location.pathname + location.search + (hash && `#${hash}`));
  }
  function start(duration_ns, onChange) {
    end_ns = Math.max(duration_ns + 1, SHORTEST_NS);
    render = onChange;
    addEventListener("hashchange", (event) => read(event.newURL));
    read(location.href);
  }
  function update(changes = {}) {
    Object.assign(state, changes);
    clearTimeout(pending);
    pending = setTimeout(render);
    clearTimeout(timer);
    timer = setTimeout(write, 100);
  }
  function show(from_ns, to_ns) {
    const length_ns = Math.round(Math.min(Math.max(to_ns - from_ns, SHORTEST_NS), end_ns));
    const from = Math.round(Math.min(Math.max(from_ns, 0), end_ns - length_ns));
    update({ from, to: from + length_ns });
  }
  function zoom(factor, anchor) {
    const before_ns = state.to - state.from;
    const length_ns = Math.max(before_ns * factor, SHORTEST_NS);
    const from_ns = state.from + (before_ns - length_ns) * anchor;
    show(from_ns, from_ns + length_ns);
  }
  function pan(widths) {
    const step_ns = (state.to - state.from) * widths;
    show(state.from + step_ns, state.to + step_ns);
  }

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

  // src/flame.ts
  var ROW_PX = 19;
  var MOST_ROWS = 200;
  var focus = 0;
  function flame(profile2, width2, redraw) {
    const time = (totals) => state.basis === "cpu" ? totals.total_cpu_ns : totals.total_ns;
    if (time(profile2) === 0) return make("p", "empty", "No time of this kind was recorded in this range.");
    const root = { ...profile2, path: 0, parent: -1, function: -1, family: "other" };
    const nameOf = (frame2) => profile2.functions[frame2.function]?.name ?? `All: ${duration(time(root))}`;
    const byPath = new Map([root, ...profile2.frames].map((frame2) => [frame2.path, frame2]));
    const children = /* @__PURE__ */ new Map();
    for (const frame2 of profile2.frames.toSorted((a, b) => time(b) - time(a))) {
      if (!children.get(frame2.parent)?.push(frame2)) children.set(frame2.parent, [frame2]);
    }
    const top = [byPath.get(focus)].find((frame2) => frame2 && time(frame2) > 0) ?? root;
    const callers = [];
    for (let frame2 = byPath.get(top.parent); frame2; frame2 = byPath.get(frame2.parent)) callers.unshift(frame2);
    const tiles = callers.map((frame2, depth) => ({ frame: frame2, x: 0, width: width2, depth }));
    const place = (frame2, x, depth) => {
      const own = width2 * time(frame2) / time(top);
      if (own >= 1 && depth < callers.length + MOST_ROWS) {
        tiles.push({ frame: frame2, x, width: own, depth });
        children.get(frame2.path)?.reduce((at, child) => place(child, at, depth + 1), x);
      }
      return x + own;
    };
    place(top, 0, callers.length);
    const canvas2 = make("canvas");
    const pen = begin(canvas2, width2, ROW_PX * (1 + tiles.reduce((most, tile) => Math.max(most, tile.depth), 0)));
    for (const tile of tiles) {
      const name = nameOf(tile.frame);
      const colour = colourOf(tile.frame.family, name);
      pen.globalAlpha = name.toLowerCase().includes(state.find.toLowerCase()) ? 1 : 0.25;
      pen.fillStyle = colour;
      pen.beginPath();
      pen.roundRect(tile.x, tile.depth * ROW_PX, Math.max(tile.width - 1, 0.6), ROW_PX - 1, 2);
      pen.fill();
      pen.fillStyle = inkOn(colour);
      if (tile.width > 28) writeName(pen, name, tile.x + 4, (tile.depth + 0.5) * ROW_PX, tile.width - 9);
    }
    const frameAt = (x, y) => tiles.find((tile) => tile.depth === Math.floor(y / ROW_PX) && tile.x <= x && x < tile.x + tile.width)?.frame;
    explain(canvas2, (x, y) => {
      const frame2 = frameAt(x, y);
      return frame2 ? [nameOf(frame2), `${duration(time(frame2))}, ${percent(time(frame2) / time(root))} of all`] : [];
    });
    canvas2.onclick = (event) => {
      focus = frameAt(event.offsetX, event.offsetY)?.path ?? 0;
      redraw();
    };
    return canvas2;
  }

  // src/folding.ts
  var MOST_PARTS = 32;
  var MOST_TRACKS = 256;
  var FEW_THREADS = 2;
  function isHeading(fold) {
    return fold.isOpen === true && fold.end - fold.start > 1;
  }
  function folds(rows2) {
    const toggled = new Set(state.toggled.split("_"));
    const all = [];
    const add = (start3, end, level, isUsuallyOpen, name) => {
      const [row, id, count2] = [rows2[start3], `${start3}-${end}`, end - start3];
      const isOpen = count2 === 1 && row.kind !== "thread" ? null : isUsuallyOpen !== toggled.has(id);
      const label = name ?? (count2 === 1 ? row.label : `${row.label} to ${rows2[end - 1]?.label ?? ""}`);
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
    rows2.forEach((row, index) => {
      const [next, count2] = [rows2[index + 1], index + 1 - start2];
      if (next?.group === row.group && next.kind === row.kind) return;
      if (start2 === 0 || row.kind === "stream") divide(start2, index + 1, 0);
      else add(start2, index + 1, 0, false, count2 > 1 ? `${row.group} (${count2})` : row.group);
      start2 = index + 1;
    });
    return all;
  }
  function toggle(rows2, id) {
    const before = state.toggled.split("_").filter(Boolean);
    const ids = before.includes(id) ? before.filter((other) => other !== id) : [...before, id];
    do
      update({ toggled: ids.join("_") });
    while (folds(rows2).length > MOST_TRACKS && ids.shift());
  }
  function shownFolds(rows2) {
    return folds(rows2).slice(0, MOST_TRACKS);
  }
  function foldOf(all, row) {
    return all.find((fold) => fold.start <= row && row < fold.end && !isHeading(fold));
  }
  function reveal(rows2, row, isNested) {
    for (let turn = 0; turn < 8; turn++) {
      const fold = foldOf(folds(rows2), row);
      if (fold?.isOpen !== false || fold.end - fold.start === 1 && !isNested) return;
      toggle(rows2, fold.id);
    }
  }

  // src/matrix.ts
  var [LEFT_PX, TOP_PX] = [70, 36];
  var SHADES = ["#dcecf8", "#b4d6f0", "#86bbe3", "#589dd3", "#337fbd", "#1b619e", "#0d4679"];
  function matrix({ ranks, ranks_per_cell, cells }, width2, height) {
    if (cells.length === 0) return make("p", "empty", "No point-to-point or one-sided message was sent in this range.");
    const side = Math.ceil(ranks / ranks_per_cell);
    const cellHeight = Math.max(Math.min(Math.floor((height - TOP_PX) / side), 72), 6);
    const cellWidth = Math.max(Math.min(Math.floor((width2 - LEFT_PX - 130) / side), 2 * cellHeight), 4);
    const [valueAt, written] = state.weight === "count" ? [2, count] : [3, bytes];
    const most = Math.max(...cells.map((cell) => cell[valueAt]), 1);
    const shades = isDark() ? SHADES.toReversed() : SHADES;
    const canvas2 = make("canvas");
    const pen = begin(canvas2, width2, TOP_PX + Math.max(side * cellHeight, 16 * shades.length));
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
    explain(canvas2, (x, y) => {
      const [from, to] = [Math.floor((y - TOP_PX) / cellHeight), Math.floor((x - LEFT_PX) / cellWidth)];
      const cell = cells.find((cell2) => cell2[0] === from && cell2[1] === to);
      return cell ? [`${who(from)} → ${who(to)}`, `${counted(cell[2], "message")}, ${bytes(cell[3])}`] : [];
    });
    return canvas2;
  }

  // src/table.ts
  var MOST_ROWS2 = 200;
  var COLUMNS = [
    ["name", "Function", "A click on a row finds the function"],
    ["calls", "Calls", "Only recorded calls are counted"],
    ["self_ns", "Self", "Elapsed time without callees"],
    ["total_ns", "Total", "Elapsed time with callees"],
    ["self_cpu_ns", "Self CPU", "Sampled CPU time without callees"],
    ["total_cpu_ns", "Total CPU", "Sampled CPU time with callees"]
  ];
  function table(profile2) {
    const sign = state.sort.startsWith("-") ? -1 : 1;
    const [key] = COLUMNS.find(([key2]) => key2 === state.sort.replace("-", "")) ?? COLUMNS[2];
    const rows2 = profile2.functions.filter((row) => row.name.toLowerCase().includes(state.find.toLowerCase())).sort((a, b) => sign * (key === "name" ? a.name.localeCompare(b.name) : a[key] - b[key]));
    if (rows2.length === 0) return make("p", "empty", "No such function ran in this range.");
    const heads = COLUMNS.map(([own, label, meaning]) => {
      const button = make("button", "", label);
      const isDescending = own === key ? sign > 0 : own !== "name";
      button.title = meaning;
      button.onclick = () => update({ sort: (isDescending ? "-" : "") + own });
      const head = make("th", "", button);
      if (own === key) head.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      return head;
    });
    const body = make("tbody", "", ...rows2.slice(0, MOST_ROWS2).map(line));
    const more = `${count(rows2.length - MOST_ROWS2)} more; sort or search to see them.`;
    const whole = make("table", "", make("thead", "", make("tr", "", ...heads)), body);
    return make("div", "", whole, rows2.length > MOST_ROWS2 ? make("p", "empty", more) : "");
  }
  function line(row) {
    const name = make("td", "", swatch(colourOf(row.family, row.name)), make("span", "", row.name), make("small", "", row.module ?? ""));
    name.title = row.name;
    const times = [row.self_ns, row.total_ns, row.self_cpu_ns, row.total_cpu_ns].map((ns) => ns && duration(ns));
    const cells = [row.calls && count(row.calls), ...times].map((text) => make("td", "", text || "–"));
    const element = make("tr", "", name, ...cells);
    element.onclick = () => update({ find: state.find === row.name ? "" : row.name });
    return element;
  }

  // src/details.ts
  var DELAY_MS = 80;
  var tabs = [...byId("tabs").querySelectorAll("button")];
  var profile = null;
  var messages = null;
  var scopesShown = "";
  var lookShown = "";
  var timer2 = 0;
  var profiles = new Feed("profile", (answer) => {
    profile = answer;
    draw();
    return answer?.is_coarse ?? false;
  });
  var matrices = new Feed("matrix", (answer) => {
    messages = answer;
    draw();
    return false;
  });
  function renderDetails(rows2, epoch) {
    const range = { from: state.from, to: state.to };
    const folds2 = shownFolds(rows2).filter((fold) => fold.row.kind === "thread");
    if (!folds2.some((fold) => fold.id === state.scope)) state.scope = "";
    clearTimeout(timer2);
    timer2 = setTimeout(() => {
      if (state.tab === "messages") matrices.want(range, epoch);
      else profiles.want({ ...range, rows: state.scope }, epoch);
    }, DELAY_MS);
    const scopes = folds2.map((fold) => fold.id).join();
    if (scopes !== scopesShown) {
      scopesShown = scopes;
      byId("scope").replaceChildren(new Option("All working threads", ""), ...folds2.map((fold) => new Option(fold.label, fold.id)));
    }
    for (const tab of tabs) tab.setAttribute("aria-current", String(tab.value === state.tab));
    for (const name of ["scope", "basis", "weight"]) byId(name).value = state[name];
    byId("scope").hidden = state.tab === "messages";
    byId("basis").hidden = state.tab !== "flame";
    byId("weight").hidden = state.tab !== "messages";
    const look = JSON.stringify([{ ...state, from: 0, to: 0 }, isDark(), innerWidth, innerHeight]);
    if (look !== lookShown) draw();
    lookShown = look;
  }
  function draw() {
    const panel = byId("panel");
    const [width2, height] = [panel.clientWidth - 20, panel.clientHeight - 20];
    const content = state.tab === "messages" ? messages && matrix(messages, width2, height) : profile && (state.tab === "functions" ? table(profile) : flame(profile, width2, draw));
    panel.replaceChildren(content ?? make("p", "empty", "Reading the run…"));
    byId("note").textContent = state.tab !== "messages" && profile?.is_coarse ? "Refining…" : "";
  }
  for (const tab of tabs) tab.onclick = () => update({ tab: tab.value });
  for (const name of ["scope", "basis", "weight"]) {
    const select = byId(name);
    select.onchange = () => update({ [name]: select.value });
  }

  // src/subtracks.ts
  var SUBTRACK_PX = 16;
  var SAMPLES_PX = 9;
  var depths = /* @__PURE__ */ new Map();
  function layOut(folds2, picture2) {
    const bandPx = folds2.length > 20 ? 16 : 26;
    let y = 0;
    return folds2.map((fold) => {
      const [track, top, subtracks] = [picture2?.tracks.get(fold.id), y, []];
      const add = (kind, height, boxes = []) => {
        subtracks.push({ kind, y, height, boxes });
        y += height + 1;
      };
      if (isHeading(fold)) y += 28;
      else if (fold.row.kind === "level" || fold.row.kind === "rate") y += 52;
      else {
        y += 3;
        add("critical", 3, track?.critical);
        add("band", bandPx, track?.band);
        add("waits", 7, track?.waits);
        if (fold.isOpen) {
          const depth = Math.max(depths.get(fold.id) ?? 1, track?.stack.length ?? 0);
          depths.set(fold.id, depth);
          y += 2;
          for (let subtrack = 0; subtrack < depth; subtrack++) add("stack", SUBTRACK_PX, track?.stack[subtrack]);
          y += SAMPLES_PX + 2;
        }
      }
      return { fold, y: top, height: y - top, subtracks, ...track && { track } };
    });
  }
  function unitOf2(fold) {
    return fold.row.detail + (fold.row.kind === "rate" ? "/s" : "");
  }
  function describeArrow(arrow, label) {
    const title = `${arrow.kind} of ${bytes(arrow.bytes)}: ${label(arrow.from)} → ${label(arrow.to)}`;
    const time = `Received after ${duration(arrow.to_ns - arrow.from_ns)}, tag ${arrow.tag}`;
    return arrow.kind === "send" ? [title, time] : [title];
  }
  function describe(strip, picture2, time_ns, y, pixel_ns) {
    const { track, fold } = strip;
    if (!track) return [];
    const column_ns = (picture2.to_ns - picture2.from_ns) / track.columns;
    const column = Math.floor((time_ns - picture2.from_ns) / column_ns);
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
    return [nameOf(box[4]), `${length}; ${where}`, ...callers.reverse().slice(0, 6)];
  }

  // src/draw.ts
  function xOf(time_ns, width2) {
    return (time_ns - state.from) / (state.to - state.from) * width2;
  }
  function drawRuler(pen, width2, height) {
    const least_ns = (state.to - state.from) * 110 / width2;
    const power = 10 ** Math.floor(Math.log10(least_ns));
    const step_ns = power * ([1, 2, 5].find((factor) => factor * power >= least_ns) ?? 10);
    pen.fillStyle = variable("faint");
    for (let tick = Math.ceil(state.from / step_ns); tick * step_ns < state.to; tick++) {
      const [x, text] = [Math.round(xOf(tick * step_ns, width2)), moment(tick * step_ns, step_ns, state.to)];
      pen.fillRect(x, 7, 1, height - 7);
      if (x + 5 + pen.measureText(text).width < width2) pen.fillText(text, x + 5, height / 2 + 1);
    }
  }
  function drawStrips(pen, width2, strips2, picture2) {
    const [line2, ink, waits] = [variable("line"), variable("ink"), hatching(pen)];
    for (const strip of strips2) {
      pen.fillStyle = line2;
      pen.fillRect(0, strip.y, width2, 1);
      const { track } = strip;
      if (!track || !picture2) continue;
      const column_ns = (picture2.to_ns - picture2.from_ns) / track.columns;
      const ratio = devicePixelRatio;
      const edge = (column) => {
        const x = Math.min(Math.max(xOf(picture2.from_ns + column * column_ns, width2), -2), width2 + 2);
        return Math.round(x * ratio) / ratio;
      };
      for (const subtrack of strip.subtracks) {
        drawSubtrack(pen, subtrack, track, edge, { critical: ink, waits }[subtrack.kind]);
      }
      pen.fillStyle = ink;
      for (const [time_ns] of strip.fold.isOpen ? track.samples : []) {
        pen.fillRect(Math.round(xOf(time_ns, width2)) - 1, strip.y + strip.height - SAMPLES_PX + 1, 2, 5);
      }
      drawCounter(pen, strip, track, edge);
    }
  }
  function drawSubtrack(pen, subtrack, track, edge, fill) {
    const colours = track.labels.map((label) => colourOf(label.family, label.name));
    let inUse = -1;
    for (const [first, end, bottom, top, index] of subtrack.boxes) {
      const [x, label, colour] = [edge(first), track.labels[index], colours[index] ?? ""];
      const [width2, height] = [edge(end) - x, (top - bottom) / 1e3 * subtrack.height];
      if (width2 <= 0 || !label) continue;
      if (index !== inUse) {
        pen.globalAlpha = state.find && !label.is_found ? 0.2 : 1;
        pen.fillStyle = fill ?? colour;
        inUse = index;
      }
      pen.fillRect(x, subtrack.y + subtrack.height * (1 - top / 1e3), width2, height);
      if (!fill && width2 > 44 && top - bottom > 950) {
        pen.fillStyle = inkOn(colour);
        inUse = -1;
        writeName(pen, label.name, Math.max(x, 0) + 4, subtrack.y + subtrack.height / 2 + 0.5, width2 - 8);
      }
    }
    pen.globalAlpha = 1;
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
      const [x, width2] = [edge(column), edge(column + 1) - edge(column)];
      pen.globalAlpha = 0.3;
      pen.fillRect(x, yOf(value), width2, yOf(0) - yOf(value));
      pen.globalAlpha = 1;
      pen.fillRect(x, yOf(value) - 1, width2, 2);
    });
    pen.fillStyle = variable("faint");
    pen.fillText(`${figure(least)} to ${figure(most)} ${unitOf2(strip.fold)}`, 4, strip.y + 10);
  }
  function drawArrows(pen, lines) {
    pen.fillStyle = pen.strokeStyle = variable("ink");
    pen.globalAlpha = lines.length > 60 ? 0.3 : 0.6;
    for (const [x0, y0, x1, y1] of lines) {
      const angle = Math.atan2(y1 - y0, x1 - x0);
      pen.beginPath();
      pen.moveTo(x0, y0);
      pen.lineTo(x1, y1);
      pen.stroke();
      pen.beginPath();
      pen.moveTo(x1, y1);
      for (const side of [-0.4, 0.4]) pen.lineTo(x1 - 8 * Math.cos(angle + side), y1 - 8 * Math.sin(angle + side));
      pen.fill();
    }
    pen.globalAlpha = 1;
  }
  function distance([x0, y0, x1, y1], x, y) {
    const [dx, dy] = [x1 - x0, y1 - y0];
    const along = Math.min(Math.max(((x - x0) * dx + (y - y0) * dy) / (dx * dx + dy * dy || 1), 0), 1);
    return Math.hypot(x0 + along * dx - x, y0 + along * dy - y);
  }

  // src/timeline.ts
  var RULER_PX = 24;
  var FAMILY_NAMES = {
    compute: "Compute",
    mpi: "MPI",
    sync: "Synchronisation",
    kernel: "Kernel",
    gpu: "GPU",
    copy: "Copy",
    other: "Asleep or other",
    wait: "Waiting",
    critical: "Critical path"
  };
  var canvas = byId("tracks");
  var rows = [];
  var picture = null;
  var strips = [];
  var arrows = [];
  var width = 1;
  var frame = 0;
  var isRefining = false;
  var indexing = "";
  var namesShown = "";
  var selection = null;
  var marked = null;
  var rowToScrollTo = null;
  var feed = new Feed("timeline", (answer, query, isFine) => {
    const ids = String(query["rows"]).replaceAll("n", "").split(",");
    const tracks = new Map(answer.tracks.map((track, index) => [ids[index] ?? "", track]));
    picture = { from_ns: Number(query["from"]), to_ns: Number(query["to"]), tracks, arrows: answer.arrows };
    isRefining = !isFine && answer.tracks.some((track) => track.is_coarse);
    draw2();
    canvas.dataset["shows"] = `${picture.from_ns}-${picture.to_ns}`;
    return isRefining;
  });
  function renderTimeline(allRows, epoch, progress) {
    [rows, indexing] = [allRows, progress];
    width = Math.max(byId("scroller").clientWidth - byId("names").offsetWidth, 50);
    const wanted = shownFolds(rows).filter((fold) => !isHeading(fold));
    const list = wanted.map((fold) => fold.id + (fold.isOpen ? "n" : "")).join(",");
    feed.want({ from: state.from, to: state.to, width, rows: list, find: state.find }, epoch);
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(draw2);
  }
  function goTo(place) {
    if (place.cause !== null) reveal(rows, place.cause, true);
    reveal(rows, place.row, true);
    [marked, rowToScrollTo] = [place, place.row];
    const margin_ns = (place.to_ns - place.from_ns) * 0.75;
    show(place.from_ns - margin_ns, place.to_ns + margin_ns);
  }
  function draw2() {
    cancelAnimationFrame(frame);
    const folds2 = shownFolds(rows);
    strips = layOut(folds2, picture);
    const stripOf = (row) => strips[folds2.indexOf(foldOf(folds2, row))];
    const height = strips.reduce((sum, strip2) => sum + strip2.height, 1);
    const pen = begin(canvas, width, height);
    drawRuler(begin(byId("ruler"), width, RULER_PX), width, RULER_PX);
    drawStrips(pen, width, strips, picture);
    arrows = (picture?.arrows ?? []).flatMap((arrow) => {
      const [from, to] = [arrow.from, arrow.to].map((row) => stripOf(row)?.subtracks[1]);
      if (!from || !to || from === to) return [];
      const [y0, y1] = from.y < to.y ? [from.y + from.height - 4, to.y + 4] : [from.y + 4, to.y + to.height - 4];
      return [[[xOf(arrow.from_ns, width), y0, xOf(arrow.to_ns, width), y1], arrow]];
    });
    drawArrows(pen, arrows.map(([line2]) => line2));
    pen.strokeStyle = pen.fillStyle = variable("ink");
    const strip = marked && stripOf(marked.row);
    if (marked && strip) {
      const [left = 0, right = 0] = [marked.from_ns, marked.to_ns].map((ns) => Math.min(Math.max(xOf(ns, width), -9), width + 9));
      pen.lineWidth = 1.5;
      pen.setLineDash([5, 3]);
      pen.strokeRect(left, strip.y + 2, right - left, strip.height - 3);
    }
    if (selection) {
      pen.globalAlpha = 0.2;
      pen.fillRect(selection[0], 0, selection[1] - selection[0], height);
    }
    showNames();
    showBar();
    if (rowToScrollTo !== null) byId("scroller").scrollTop = (stripOf(rowToScrollTo)?.y ?? 0) - 120;
    rowToScrollTo = null;
  }
  function showNames() {
    const version = JSON.stringify(strips.map(({ fold, height }) => [fold.id, fold.isOpen, height]));
    if (version === namesShown) return;
    namesShown = version;
    const focused = document.activeElement?.id;
    byId("names").replaceChildren(...strips.map(({ fold, height }) => {
      const button = make("button", "", make("span", "", fold.label));
      button.id = `fold-${fold.id}`;
      button.title = fold.end - fold.start > 1 ? fold.label : `${fold.label}
${fold.row.detail}`;
      button.style.height = `${height}px`;
      button.style.paddingLeft = `${8 + 8 * fold.level}px`;
      if (fold.isOpen !== null) {
        button.setAttribute("aria-expanded", String(fold.isOpen));
        button.onclick = () => toggle(rows, fold.id);
      }
      return button;
    }));
    if (focused?.startsWith("fold-")) document.getElementById(focused)?.focus({ preventScroll: true });
  }
  function showBar() {
    const length_ns = state.to - state.from;
    const [from = "", to = ""] = [state.from, state.to].map((ns) => moment(ns, length_ns / 100, state.to));
    byId("range").textContent = `${from} to ${to} (${duration(length_ns)})`;
    const hint = picture?.arrows === null ? "Zoom in to see messages" : "";
    byId("status").textContent = indexing || (isRefining ? "Refining…" : hint);
    const tracks = [...picture?.tracks.values() ?? []];
    const present = new Set(tracks.flatMap((track) => track.labels.map((label) => label.family)));
    if (!tracks.some((track) => track.critical.length > 0)) present.delete("critical");
    const special = {
      wait: `repeating-linear-gradient(135deg, ${WAIT} 0 3px, #ffd9cc 3px 4px)`,
      critical: `linear-gradient(transparent 35%, ${variable("ink")} 35% 65%, transparent 65%)`
    };
    const families = Object.entries(FAMILY_NAMES).filter(([family]) => present.has(family));
    byId("legend").replaceChildren(
      ...families.map(([family, name]) => make("span", "", swatch(special[family] ?? colourOf(family)), name))
    );
  }
  function timeAt(x) {
    return state.from + x / width * (state.to - state.from);
  }
  explain(canvas, (x, y) => {
    const near = arrows.find(([line2]) => distance(line2, x, y) < 3);
    if (near) return describeArrow(near[1], (row) => rows[row]?.label ?? "");
    const strip = strips.find((strip2) => y < strip2.y + strip2.height);
    return strip && picture ? describe(strip, picture, timeAt(x), y, timeAt(1) - timeAt(0)) : [];
  });
  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    const [dx = 0, dy = 0] = [event.deltaX, event.deltaY].map((delta) => delta * (event.deltaMode ? 30 : 1));
    if (event.shiftKey || Math.abs(dx) > Math.abs(dy)) pan((dx || dy) / width);
    else zoom(Math.exp(dy / 300), event.offsetX / width);
  }, { passive: false });
  canvas.onpointerdown = (down) => {
    if (down.button !== 0) return;
    const { from, to } = state;
    canvas.setPointerCapture(down.pointerId);
    canvas.onpointermove = (move) => {
      const moved = move.clientX - down.clientX;
      if (down.shiftKey) {
        selection = [down.offsetX + Math.min(moved, 0), down.offsetX + Math.max(moved, 0)];
        update();
      } else show(from - moved / width * (to - from), to - moved / width * (to - from));
    };
    canvas.onlostpointercapture = () => {
      if (selection && selection[1] - selection[0] > 2) show(timeAt(selection[0]), timeAt(selection[1]));
      canvas.onpointermove = selection = null;
      update();
    };
  };

  // src/findings.ts
  function renderFindings({ findings, gaps }) {
    const nothing = make("p", "empty", findings ? "Nothing stands out in this run." : "Reading the run…");
    byId("findings").replaceChildren(...findings?.length ? findings.map(card) : [nothing]);
    const lines = gaps.map((gap) => make("p", "", gap));
    byId("gaps").replaceChildren(...lines.length > 0 ? [make("h2", "", "Missing from this run"), ...lines] : []);
  }
  function card({ kind, finding, cost_ns, advice, place }) {
    const title = kind.replaceAll("-", " ").replace(/^(mpi|gpu|io)\b|^./, (start2) => start2.toUpperCase());
    const head = make("span", "head", make("span", "", title), make("span", "", duration(cost_ns)));
    const button = make("button", "finding", head, make("span", "", finding), make("span", "advice", advice));
    button.disabled = !place;
    if (place) {
      button.append(make("span", "go", "Show the worst case →"));
      button.onclick = () => goTo(place);
    }
    return button;
  }

  // src/main.ts
  var POLL_MS = 400;
  var find = byId("find");
  var prefersDark = matchMedia("(prefers-color-scheme: dark)");
  var KEYS = [
    [["w", "+", "="], () => zoom(1 / 1.5, 0.5)],
    [["s", "-"], () => zoom(1.5, 0.5)],
    [["a", "ArrowLeft"], () => pan(-0.2)],
    [["d", "ArrowRight"], () => pan(0.2)],
    [["0"], () => show(0, Infinity)],
    [["/"], () => find.select()],
    [["Escape"], () => update({ find: "" })]
  ];
  function applyTheme() {
    const [{ dataset }, theme] = [document.documentElement, state.theme || (prefersDark.matches ? "dark" : "light")];
    if (dataset["theme"] === theme) return;
    dataset["theme"] = theme;
    byId("theme").textContent = isDark() ? "Light" : "Dark";
  }
  async function locate() {
    const place = await ask("locate", { find: state.find });
    if (place) goTo(place);
    find.setCustomValidity(place ? "" : "The timeline has no function of this name. `skewline report --view flat` also has those inside MPI.");
    if (find.reportValidity()) find.blur();
  }
  function listen() {
    addEventListener("keydown", (event) => {
      const isTyping = event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
      const action = KEYS.find(([keys]) => keys.includes(event.key))?.[1];
      if (!action || isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      action();
    });
    find.oninput = () => {
      find.setCustomValidity("");
      update({ find: find.value });
    };
    find.onkeydown = (event) => {
      if (event.key === "Enter" && state.find) locate().catch(showError);
    };
    byId("reset").onclick = () => show(0, Infinity);
    byId("theme").onclick = () => update({ theme: isDark() ? "light" : "dark" });
    prefersDark.onchange = window.onresize = () => update();
  }
  function describe2(progress) {
    if (progress.is_complete) return "";
    return progress.stage === 0 ? `Estimate; indexing, ${progress.percent}%` : "Analysing waits…";
  }
  async function main() {
    applyTheme();
    let run = await ask("run");
    let [progress, epoch] = [run.progress, 0];
    const threads = run.rows.filter((row) => row.kind === "thread").length;
    const facts = [duration(run.duration_ns), run.ranks && counted(run.ranks, "rank"), counted(threads, "thread")];
    document.title = `Skewline: ${run.command}`;
    byId("command").textContent = byId("command").title = run.command;
    byId("facts").textContent = facts.filter(Boolean).join(" · ");
    renderFindings(run);
    listen();
    start(run.duration_ns, () => {
      applyTheme();
      if (find.value !== state.find) find.value = state.find;
      renderTimeline(run.rows, epoch, describe2(progress));
      renderDetails(run.rows, epoch);
      document.body.dataset["indexed"] = String(progress.is_complete);
    });
    for (let turn = 1; !progress.is_complete; turn++) {
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
      progress = await ask("progress");
      if (progress.stage !== run.progress.stage) {
        run = await ask("run");
        renderFindings(run);
        epoch++;
      } else if (progress.stage === 0 && turn % 8 === 0) epoch++;
      update();
    }
  }
  main().catch(showError);
})();

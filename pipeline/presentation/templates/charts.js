// The timeline and an event's curve. Times are seconds on the run's own clock, so they are shown as UTC.
"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
const HOUR = 3600, DAY = 24 * HOUR, LANE_PIXELS = 40, MARK_PIXELS = 20, MARK_ROWS = 3, ZOOMED_POINTS = 400;
const HUES = [215, 25, 150, 275, 350, 185, 45];
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
const number = (value) => value.toLocaleString("en");
const counted = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : noun.endsWith("ch") ? "es" : "s"}`;
const clock = (options) => new Intl.DateTimeFormat("en-GB", { timeZone: "UTC", ...options });
const FORMATS = {
  hour: clock({ hour: "2-digit", minute: "2-digit" }),
  day: clock({ weekday: "short", day: "numeric", month: "short", year: "numeric" }),
  tick: clock({ weekday: "short", day: "numeric", month: "short" }),
  year: clock({ day: "numeric", month: "short", year: "numeric" }),
};
const written = (format, at) => FORMATS[format].format(at * 1000).replace(",", "");
const timeOf = (at) => `${written("day", at)}, ${written("hour", at)}`;

// The stretch of time that a bar covers, no more exactly than it is known.
function barOf(at, step) {
  if (data.blocks) return step === 1 ? `batch ${data.blocks[at]}` : `batches ${data.blocks[at]} to ${data.blocks[at + step - 1] ?? data.blocks.at(-1)}`;
  if (step > DAY) return `${written("year", at)} to ${written("year", at + step - DAY)}`;
  if (step === DAY) return written("day", at);
  return step === 60 ? timeOf(at) : `${timeOf(at)} to ${written("hour", at + step)}`;
}

// Where the tallest bar of an event's curve starts. Of several, it is the nearest to the run's own peak.
function peakOf({ curve: { start, step, counts }, peak }) {
  const top = Math.max(...counts), away = (at) => Math.abs(at + step / 2 - (peak ?? start));
  return counts.flatMap((count, at) => (count === top ? [start + step * at] : [])).sort((one, other) => away(one) - away(other))[0];
}

// A text's direction is that of most of its letters, apart from handles, links and the mark of a repost.
function directionOf(text) {
  const words = text.replace(/^RT\b|@\w+|https?:\S+/g, ""), count = (pattern) => words.match(pattern)?.length ?? 0;
  const leftward = count(/[\p{Script=Arabic}\p{Script=Hebrew}\p{Script=Syriac}\p{Script=Thaana}]/gu);
  return 2 * leftward > count(/\p{L}/gu) ? "rtl" : "ltr";
}

function lengthOf(step) {
  const [size, unit] = data.blocks ? [1, "batch"] : step >= DAY ? [DAY, "day"] : step >= HOUR ? [HOUR, "hour"] : [60, "minute"];
  return step === size ? unit : counted(step / size, unit);
}

// Ticks fall on round times, as many as there is room for.
function timeScale(min, max) {
  const minutes = [1, 5, 15, 30, 60, 180, 360, 720, 1440, 2880, 5760, 10080, 20160, 40320, 131040, 524160];
  const steps = data.blocks ? [1, 2, 5, 10] : minutes.map((each) => 60 * each);
  const years = new Date(min * 1000).getUTCFullYear() !== new Date(max * 1000).getUTCFullYear() || max - min > 90 * DAY;
  return {
    type: "linear", min, max, offset: false,
    grid: { color: () => colour("line"), offset: false },
    afterBuildTicks(scale) {
      const least = (max - min) / Math.max(scale.chart.width / 90, 2);
      const step = steps.find((each) => each >= least) ?? Math.ceil(least / steps.at(-1)) * steps.at(-1);
      scale.ticks = [];
      for (let value = Math.ceil(min / step) * step; value <= max; value += step) scale.ticks.push({ value });
      // A label at the very edge would squeeze the plot.
      const margin = ((max - min) * 32) / scale.chart.width;
      scale.ticks = scale.ticks.filter(({ value }) => value > min + margin && value < max - margin);
    },
    ticks: {
      color: () => colour("quiet"), maxRotation: 0,
      callback: (at) => (data.blocks ? data.blocks[at] : at % DAY ? written("hour", at) : written(years ? "year" : "tick", at)),
    },
  };
}

function draw(id, config) {
  Chart.getChart(id)?.destroy();
  Object.assign(config.options, { animation: false, maintainAspectRatio: false });
  config.options.plugins.legend = { display: false };
  return new Chart(id, config);
}

function shortened(context, text, width) {
  const letters = Array.from(text);
  if (context.measureText(text).width <= width) return text;
  while (letters.length && context.measureText(letters.join("") + "…").width > width) letters.pop();
  return letters.join("") + "…";
}

// Each lane has its curve below and its name above, starting at its peak where there is room.
const laneNames = {
  id: "laneNames",
  beforeDatasetsDraw({ ctx, chartArea, scales, data: { datasets } }) {
    ctx.save();
    ctx.globalAlpha = 0.35;
    for (const lane of datasets) {
      ctx.fillStyle = lane.borderColor;
      ctx.fillRect(chartArea.left, Math.round(scales.y.getPixelForValue(lane.floor)), chartArea.width, 1);
    }
    ctx.restore();
  },
  afterDatasetsDraw({ ctx, chartArea, scales, data: { datasets } }) {
    ctx.save();
    ctx.font = `${chartArea.width < 500 ? 12 : 13}px system-ui, sans-serif`;
    ctx.fillStyle = colour("ink");
    ctx.strokeStyle = colour("card");
    ctx.lineWidth = 3;
    ctx.lineJoin = "round";
    for (const lane of datasets) {
      Object.assign(ctx, { direction: directionOf(lane.label), textAlign: "left" });
      const text = shortened(ctx, lane.label, chartArea.width - 4);
      const last = chartArea.right - ctx.measureText(text).width - 2;
      const x = Math.max(chartArea.left + 2, Math.min(scales.x.getPixelForValue(lane.peak) - 8, last));
      const y = scales.y.getPixelForValue(lane.floor + 0.56);
      ctx.strokeText(text, x, y);
      ctx.fillText(text, x, y);
    }
    ctx.restore();
  },
};

// The stretch of time in which `events` have posts, in steps as fine as all of their curves allow.
function axisOf(events) {
  const coarsest = events.map((event) => event.curve).reduce((one, other) => (other.step > one.step ? other : one));
  const first = Math.min(...events.map(({ curve }) => curve.start));
  const last = Math.max(...events.map(({ curve }) => curve.start + curve.step * curve.counts.length));
  const { start: origin, step } = coarsest.step < data.axis.step && last - first <= ZOOMED_POINTS * coarsest.step ? coarsest : data.axis;
  const start = origin + step * Math.floor((first - origin) / step);
  return { start, step, points: Math.ceil((last - start) / step) };
}

function drawTimeline(events, { start, step, points }, open) {
  const middle = data.blocks ? 0 : step / 2;
  const binned = (axis, pairs) => {
    const counts = new Array(points).fill(0);
    for (const [point, count] of pairs) {
      const at = Math.floor((axis.start + axis.step * point - start) / step);
      if (at in counts) counts[at] += count;
    }
    return counts;
  };
  const lanes = events.map((event) => ({
    event, label: event.name,
    counts: step === data.axis.step ? binned(data.axis, event.timeline) : binned(event.curve, event.curve.counts.entries()),
  }));
  const highest = (lane) => Math.max(...lane.counts), top = Math.max(...lanes.map(highest));
  const peak = (lane) => lane.counts.indexOf(highest(lane));
  lanes.sort((one, other) => peak(one) - peak(other));
  if (step === data.axis.step) lanes.push({ label: "All posts", counts: binned(data.axis, data.volume.entries()) });
  const datasets = lanes.map((lane, row) => {
    const floor = lanes.length - 1 - row, hue = lane.event ? `${HUES[row % HUES.length]} 68% 50%` : "215 10% 55%";
    // Every lane is tall enough to show its shape, and larger events are taller.
    const height = 0.52 * (lane.event ? 0.45 + 0.55 * Math.sqrt(highest(lane) / top) : 1);
    const around = [0, ...lane.counts, 0];
    return {
      label: lane.label, event: lane.event, floor, peak: lane.event ? start + step * peak(lane) + middle : start,
      data: around.map((count, at) => ({
        x: start + step * (at - 1) + middle, count,
        y: count || around[at - 1] || around[at + 1] ? floor + (height * count) / highest(lane) : NaN,
      })),
      fill: { value: floor }, borderColor: `hsl(${hue})`, backgroundColor: `hsl(${hue} / 0.45)`,
      borderWidth: 1.25, pointRadius: 0, cubicInterpolationMode: "monotone",
    };
  });
  const laneAt = (chart, y) => datasets[lanes.length - 1 - Math.floor(chart.scales.y.getValueForPixel(y))];
  Chart.Interaction.modes.lane = (chart, { x, y }) => {
    const datasetIndex = datasets.indexOf(laneAt(chart, y));
    const index = Math.round((chart.scales.x.getValueForPixel(x) - start - middle) / step) + 1;
    const element = datasets[datasetIndex]?.data[index]?.count && chart.getDatasetMeta(datasetIndex).data[index];
    return element ? [{ element, datasetIndex, index }] : [];
  };
  document.getElementById("timeline-box").style.height = `${lanes.length * LANE_PIXELS + 30}px`;
  draw("timeline", {
    type: "line", data: { datasets }, plugins: [laneNames],
    options: {
      interaction: { mode: "lane" },
      scales: { x: timeScale(start - step / 2, start + step * points), y: { display: false, min: 0, max: lanes.length } },
      onHover: ({ y }, _, chart) => { chart.canvas.style.cursor = laneAt(chart, y)?.event ? "pointer" : ""; },
      onClick: ({ y }, _, chart) => { if (laneAt(chart, y)?.event) open(laneAt(chart, y).event); },
      plugins: { tooltip: { displayColors: false, callbacks: {
        title: ([item]) => barOf(item.raw.x - middle, step), label: (item) => counted(item.raw.count, "post"),
      } } },
    },
  });
}

// A mark is a numbered pin above the curve. `marks` come largest first, and those that find no room get no pin.
function pins(marks) {
  return {
    id: "pins",
    afterDatasetsDraw(chart) {
      const { ctx, chartArea, scales } = chart;
      chart.pins = [];
      ctx.save();
      Object.assign(ctx, { font: "600 11px system-ui, sans-serif", textAlign: "center", textBaseline: "middle" });
      for (const mark of marks) {
        const width = ctx.measureText(mark.label).width + 10;
        const x = Math.min(scales.x.getPixelForValue(mark.at), chart.width - width / 2);
        const rows = Array.from({ length: MARK_ROWS }, (_, row) => chartArea.top - (row + 0.6) * MARK_PIXELS);
        const y = rows.find((y) => !chart.pins.some((pin) => pin.y === y && Math.abs(pin.x - x) < (pin.width + width) / 2 + 2));
        if (y !== undefined) chart.pins.push({ mark, x, y, width });
      }
      Object.assign(ctx, { fillStyle: colour("growing"), globalAlpha: 0.5 });
      for (const { x, y } of chart.pins) ctx.fillRect(Math.round(x), y, 1, chartArea.bottom - y);
      ctx.globalAlpha = 1;
      for (const { mark, x, y, width } of chart.pins) {
        ctx.fillStyle = colour("growing");
        ctx.beginPath();
        ctx.roundRect(x - width / 2, y - 8, width, 16, 8);
        ctx.fill();
        ctx.fillStyle = colour("card");
        ctx.fillText(mark.label, x, y + 0.5);
      }
      ctx.restore();
    },
    afterEvent(chart, { event: { type, x, y } }) {
      const pin = chart.pins?.find((each) => Math.abs(each.x - x) <= each.width / 2 && Math.abs(each.y - y) <= MARK_PIXELS / 2);
      chart.canvas.style.cursor = pin ? "pointer" : "";
      chart.canvas.title = pin?.mark.title ?? "";
      if (pin && type === "click") location.hash = pin.mark.id;
    },
  };
}

function drawCurve(id, { start, step, counts }, marks) {
  const middle = data.blocks ? 0 : step / 2;
  const bars = counts.map((y, at) => ({ x: start + step * at + middle, y }));
  draw(id, {
    type: "bar", plugins: [pins(marks)],
    data: { datasets: [{ data: bars, backgroundColor: colour("accent"), categoryPercentage: 1, maxBarThickness: 48 }] },
    options: {
      layout: { padding: { top: marks.length ? (MARK_ROWS + 0.2) * MARK_PIXELS : 0 } },
      interaction: { mode: "index", intersect: false },
      scales: {
        x: timeScale(bars[0].x - step / 2, bars.at(-1).x + step / 2),
        y: {
          title: { display: true, text: `posts per ${lengthOf(step)}`, color: colour("quiet") },
          grid: { color: colour("line") }, ticks: { precision: 0, maxTicksLimit: 5, color: colour("quiet") },
        },
      },
      plugins: { tooltip: { displayColors: false, callbacks: {
        title: ([item]) => barOf(item.raw.x - middle, step), label: (item) => counted(item.raw.y, "post"),
      } } },
    },
  });
}

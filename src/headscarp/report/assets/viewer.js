// The interactive map. Its coordinates are metres from the picture's top left corner, so the scale bar is true.
(() => {
  const byId = (id) => document.getElementById(id);
  const data = JSON.parse(byId("map-data").textContent);
  const place = ([column, row]) => [-row * data.metres[1], column * data.metres[0]];
  const bounds = L.latLngBounds(place([0, 0]), place(data.size));
  const hazard = () => data.hazards[byId("hazard").selectedIndex];
  const layers = () => [...hazard().layers, ...Object.entries(data.shared)];
  const paired = () => byId("pair").checked && hazard().samplers.length > 1;

  const sides = [...document.querySelectorAll(".side")].map((element) => {
    const options = { crs: L.CRS.Simple, minZoom: -20, zoomSnap: 0, attributionControl: false, preferCanvas: true };
    const map = L.map(element.querySelector(".map"), options).fitBounds(bounds);
    L.control.scale({ imperial: false }).addTo(map);
    return { element, map, drawn: L.layerGroup().addTo(map), sampler: element.querySelector("select") };
  });

  // A layer's value is read back from its picture: the nearest colour of its palette names it.
  function read(layer, across, down) {
    if (!layer.picture) layer.picture = Object.assign(new Image(), { src: layer.image });
    if (!layer.picture.naturalWidth) return "";
    const probe = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
    const { width, height } = layer.picture;
    probe.drawImage(layer.picture, Math.floor(across * width), Math.floor(down * height), 1, 1, 0, 0, 1, 1);
    const pixel = probe.getImageData(0, 0, 1, 1).data;
    const gaps = layer.colours.map((colour) =>
      [0, 1, 2].reduce((sum, k) => sum + Math.abs(parseInt(colour.substr(1 + 2 * k, 2), 16) - pixel[k]), 0),
    );
    return pixel[3] ? layer.names[gaps.indexOf(Math.min(...gaps))] : "";
  }

  function point({ latlng }) {
    const [column, row] = [latlng.lng / data.metres[0], -latlng.lat / data.metres[1]];
    const [a, b, c, d, e, f] = data.transform;
    const position = [a * column + b * row + c, d * column + e * row + f].map((v) => v.toFixed(data.decimals));
    const named = paired() ? sides.map((side) => [side.sampler.value, side.layer]) : layers();
    const values = named.map(([name, layer]) => [name, read(layer, column / data.size[0], row / data.size[1])]);
    const found = values.filter(([, value]) => value).map(([name, value]) => `${name}: ${value}`);
    byId("cursor").textContent = [position.join(", "), ...found].join(" · ");
  }

  function key(className, background, ...words) {
    const [item, swatch] = [document.createElement("span"), document.createElement("i")];
    swatch.className = className;
    swatch.style.background = background;
    item.append(...words.slice(0, -1), swatch, words.at(-1));
    return item;
  }

  function draw() {
    const dots = [];
    for (const side of sides) {
      const sampler = hazard().samplers[paired() ? side.sampler.selectedIndex : 0];
      side.layer = paired() ? sampler.layer : layers()[byId("layer").selectedIndex][1];
      side.drawn.clearLayers();
      if (side.element.hidden) continue;
      side.drawn.addLayer(L.imageOverlay(side.layer.image, bounds, { className: "values", zIndex: 1 }));
      if (byId("hillshade").checked) side.drawn.addLayer(L.imageOverlay(data.hillshade, bounds, { className: "shade", zIndex: 2 }));
      dots.length = 0;
      if (byId("negatives").checked) dots.push(["negatives", "#08306b", sampler.negatives]);
      if (byId("landslides").checked) dots.push(["landslides", "#00b8d4", hazard().landslides]);
      for (const [, fillColor, points] of dots) {
        const style = { radius: points.length > 1000 ? 1.1 : 2, stroke: false, fillColor, fillOpacity: 0.9, interactive: false };
        for (const each of points) side.drawn.addLayer(L.circleMarker(place(each), style));
      }
    }
    const { ramp, names, colours } = sides[0].layer;
    const keys = ramp
      ? [key("ramp", `linear-gradient(to right, ${colours})`, names[0], names.at(-1))]
      : names.map((name, n) => key("", colours[n], name));
    byId("legend").replaceChildren(...keys, ...dots.map(([name, colour]) => key("dot", colour, name)));
    for (const layer of [...layers().map(([, each]) => each), ...sides.map((side) => side.layer)]) read(layer, 0, 0);
  }

  function fill(select, names, chosen) {
    select.replaceChildren(...names.map((name) => new Option(name)));
    select.selectedIndex = Math.min(Math.max(chosen, 0), names.length - 1);
  }

  function arrange() {
    fill(byId("layer"), layers().map(([name]) => name), byId("layer").selectedIndex);
    byId("layer").disabled = paired();
    byId("pairing").hidden = hazard().samplers.length < 2;
    sides.forEach((side, n) => {
      fill(side.sampler, hazard().samplers.map(({ name }) => name), n);
      side.sampler.hidden = !paired();
      side.element.hidden = n > 0 && !paired();
    });
    draw();
  }

  function fit() {
    for (const { map, element } of sides) if (!element.hidden) map.invalidateSize().fitBounds(bounds, { animate: false });
  }

  let following = false;
  sides.forEach(({ map, sampler }, n) => {
    map.on("mousemove click", point);
    map.on("move", () => {
      if (following || !paired()) return;
      following = true;
      sides[1 - n].map.setView(map.getCenter(), map.getZoom(), { animate: false });
      following = false;
    });
    sampler.addEventListener("change", draw);
  });
  for (const id of ["layer", "hillshade", "landslides", "negatives"]) byId(id).addEventListener("change", draw);
  byId("hazard").addEventListener("change", arrange);
  byId("pair").addEventListener("change", () => (arrange(), fit()));
  arrange();
  fit();
})();

// Plays the data that replay.py writes. Every shape is convex, so its picture is the hull of its
// projected points. That needs no WebGL.
for (const player of document.querySelectorAll(".replay")) {
  const data = JSON.parse(player.querySelector("script").textContent);
  const [canvas, button, slider, clock] = player.querySelectorAll("canvas, button, input, output");
  const pen = canvas.getContext("2d");
  const { times, size, ground, obstacles } = data;
  let [yaw, pitch, time, playing, before] = [...data.view, times[0], true, null];
  slider.max = times.length - 1;

  const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
  const cross = (a, b) => [0, 1, 2].map((i) => a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3]);
  const plus = (a, b, k = 1) => a.map((x, i) => x + k * b[i]);
  const clamp = (x, least, most) => Math.min(Math.max(x, least), most);
  const times3 = (a, k) => a.map((x) => k * x);

  function rotate([w, ...axis], vector) {
    const twice = times3(cross(axis, vector), 2);
    return plus(plus(vector, twice, w), cross(axis, twice));
  }

  function multiply([a, ...u], [b, ...v]) {
    return [a * b - dot(u, v), ...plus(plus(cross(u, v), u, b), v, a)];
  }

  function bodyPoses(qpos) {
    const poses = [[qpos.slice(0, 3), qpos.slice(3, 7)]];
    data.joints.forEach(([parent, offset, axis, slides], joint) => {
      const [[origin, quat], q] = [poses[parent], qpos[7 + joint]];
      const turn = slides ? [1, 0, 0, 0] : [Math.cos(q / 2), ...times3(axis, Math.sin(q / 2))];
      poses.push([plus(origin, rotate(quat, plus(offset, axis, slides * q))), multiply(quat, turn)]);
    });
    return poses;
  }

  // Where a value lies among rising ones: the index below it, and its share of the way to the next.
  function locate(lines, at) {
    let [low, high] = [0, lines.length - 1];
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      [low, high] = lines[middle] > at ? [low, middle] : [middle, high];
    }
    return [low, clamp((at - lines[low]) / (lines[high] - lines[low] || 1), 0, 1)];
  }

  function heightAt(x, y) {
    const [[i, u], [j, v]] = [locate(ground.lines[0], x), locate(ground.lines[1], y)];
    const along = (row) => row[j] + v * (row[j + 1] - row[j]);
    return along(ground.heights[i]) * (1 - u) + along(ground.heights[i + 1]) * u;
  }

  // The ground around the base as corners and colours, in painting order, as `tiles` has it.
  function groundTiles(base, ahead) {
    const { reach, square, tones, light } = ground;
    const [xs, ys] = ground.lines.map((bends, k) => {
      const [low, high] = [-reach, reach].map((x) => x + base[k] + ground.behind * [Math.cos(yaw), Math.sin(yaw)][k]);
      const lines = new Set([low, high, ...bends.filter((at) => low < at && at < high)]);
      for (let n = Math.ceil(low / square); n * square < high; n++) lines.add(n * square);
      return [...lines].sort((a, b) => (ahead[k] > 0 ? b - a : a - b));
    });
    const grid = xs.map((x) => ys.map((y) => [x, y, heightAt(x, y)]));
    const paint = (tone, shade = 1) => `rgb(${times3(tone, 255 * shade)})`;
    const tops = grid.slice(1).flatMap((row, i) => row.slice(1).map((corner, j) => {
      const corners = [grid[i][j], row[j], corner, grid[i][j + 1]];
      const normal = cross(plus(corner, corners[0], -1), plus(corners[3], corners[1], -1));
      const lit = (Math.sign(normal[2]) * dot(normal, light)) / (Math.hypot(...normal) || 1);
      const [a, b] = plus(corner, corners[0]).map((twice) => Math.floor(twice / 2 / square));
      return [corners, paint(tones[(a + b) & 1], clamp(0.55 + (0.45 * lit) / light[2], 0.55, 1.06))];
    }));
    const bottom = Math.min(...grid.map((row) => Math.min(...row.map((x) => x[2])))) - 0.06 * size;
    const cuts = [grid.at(-1), grid.map((row) => row.at(-1))].map((edge) => {
      const ends = [edge.at(-1), edge[0]].map(([x, y]) => [x, y, bottom]);
      return [[...edge, ...ends], paint(tones[2])];
    });
    return [...tops, ...cuts];
  }

  function hull(points) {
    points.sort((a, b) => a[0] - b[0] || a[1] - b[1]);
    const half = (sorted) => sorted.reduce((chain, c) => {
      while (chain.length > 1) {
        const [a, b] = chain.slice(-2);
        if ((b[0] - a[0]) * (c[1] - a[1]) > (b[1] - a[1]) * (c[0] - a[0])) break;
        chain.pop();
      }
      chain.push(c);
      return chain;
    }, []);
    return [...half(points), ...half(points.reverse())];
  }

  function trace(points) {
    pen.beginPath();
    points.forEach(([x, y]) => pen.lineTo(x, y));
  }

  // What the camera sees of the obstacles around the base, as `draw_robot` has it in a film.
  function obstaclePieces(base, ahead) {
    const length = (vector) => Math.hypot(...vector);
    return (obstacles?.placed ?? []).flatMap(([kind, center, axes]) => {
      const gap = Math.hypot(center[0] - base[0], center[1] - base[1]) - length(axes.flat());
      if (gap > obstacles.reach) return [];
      const place = (point, origin = center) => axes.reduce((sum, axis, k) => plus(sum, axis, point[k]), origin);
      const [round, faces] = [obstacles.round[kind], obstacles.faces[kind]];
      const depth = Math.max(...(round ?? faces.flat()).map((point) => dot(place(point), ahead)));
      const opacity = depth < dot(base, ahead) ? obstacles.seeThrough : 1;
      const piece = (local, isTop) => ({ points: local.map((x) => place(x)), color: obstacles.tones[+isTop], depth, opacity });
      const flats = faces.flatMap((face) => {
        const normal = place(face.reduce((a, b) => plus(a, b)), [0, 0, 0]);
        return dot(normal, ahead) < 0 ? [piece(face, normal[2] > 0.7 * length(normal))] : [];
      });
      return round ? [piece(round, false), ...flats] : flats;
    });
  }

  function draw() {
    const qpos = data.qpos[slider.value];
    const [width, height] = [canvas.clientWidth, canvas.clientHeight];
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    pen.scale(devicePixelRatio, devicePixelRatio);
    const right = [Math.sin(yaw), -Math.cos(yaw), 0];
    const ahead = [Math.cos(yaw) * Math.cos(pitch), Math.sin(yaw) * Math.cos(pitch), -Math.sin(pitch)];
    const [up, zoom] = [cross(right, ahead), Math.min(height / 1.9, width / 2.1) / size];
    const around = [-1, 1].flatMap((i) => [-1, 1].map((j) => heightAt(qpos[0] + (i * size) / 2, qpos[1] + (j * size) / 2)));
    const own = qpos[2] - data.standing;
    const under = around.reduce((a, b) => a + b) / 4;
    const level = clamp(under, own - 0.1 * size, own + (qpos[2] > under ? data.standing : 0));
    const center = [qpos[0], qpos[1], 0.92 * data.middle + level];
    const project = (point) => {
      const arm = plus(point, center, -1);
      return [width / 2 + zoom * dot(arm, right), height / 2 - zoom * dot(arm, up)];
    };

    for (const [corners, color] of groundTiles(qpos, ahead)) {
      trace(corners.map(project));
      pen.fillStyle = pen.strokeStyle = color;
      pen.fill();
      pen.stroke();
    }

    const poses = bodyPoses(qpos);
    const pieces = data.shapes.map(([body, color, isHidden, local]) => {
      const points = local.map((point) => plus(poses[body][0], rotate(poses[body][1], point)));
      const depth = points.reduce((sum, point) => sum + dot(point, ahead), 0) / points.length;
      return { points, color, depth: depth + 9 * size * isHidden };
    });
    pen.fillStyle = ground.shadow;
    for (const { points } of pieces) {
      const level = heightAt(...times3(points.reduce((a, b) => plus(a, b)), 1 / points.length));
      trace(hull(points.map(([x, y]) => project([x, y, level]))));
      pen.fill();
    }
    [pen.strokeStyle, pen.lineWidth] = ["#333", 0.6];
    pieces.push(...obstaclePieces(qpos, ahead));
    for (const { points, color, opacity = 1 } of pieces.sort((a, b) => b.depth - a.depth)) {
      trace(hull(points.map(project)));
      [pen.fillStyle, pen.globalAlpha] = [color, opacity];
      pen.fill();
      pen.stroke();
    }
    clock.value = `${times[slider.value].toFixed(2)} s`;
  }

  function play(on) {
    [playing, time, button.textContent] = [on, times[slider.value], on ? "Pause" : "Play"];
  }

  function advance(now) {
    const { top, bottom } = canvas.getBoundingClientRect();
    if (playing && bottom > 0 && top < innerHeight) {
      time += Math.min(now - (before ?? now), 200) / 1000;
      if (time > times.at(-1) + 0.5) time = times[0];
      const frame = times.findLastIndex((at) => at <= time);
      if (frame !== slider.valueAsNumber) {
        slider.value = frame;
        draw();
      }
    }
    before = now;
    requestAnimationFrame(advance);
  }

  button.onclick = () => play(!playing);
  slider.oninput = () => {
    play(false);
    draw();
  };
  let pointer = null;
  canvas.onpointerdown = (event) => {
    pointer = event;
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onlostpointercapture = () => (pointer = null);
  canvas.onpointermove = (event) => {
    if (event.pointerId !== pointer?.pointerId) return;
    yaw -= (event.clientX - pointer.clientX) / 150;
    pitch = clamp(pitch + (event.clientY - pointer.clientY) / 150, 0, 1.5);
    pointer = event;
    draw();
  };
  new ResizeObserver(draw).observe(canvas);
  play(!matchMedia("(prefers-reduced-motion: reduce)").matches);
  requestAnimationFrame(advance);
}

// Plays the data that replay.py writes. Every shape is convex, so its picture is the hull of its
// projected points. That needs no WebGL.
for (const player of document.querySelectorAll(".replay")) {
  const data = JSON.parse(player.querySelector("script").textContent);
  const [canvas, button, slider, clock] = player.querySelectorAll("canvas, button, input, output");
  const pen = canvas.getContext("2d");
  const { times, size, ground, obstacles } = data;
  let [yaw, pitch, time, playing, before] = [1.95, 0.3, times[0], true, null];
  slider.max = times.length - 1;

  const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
  const cross = (a, b) => [0, 1, 2].map((i) => a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3]);
  const plus = (a, b, k = 1) => a.map((x, i) => x + k * b[i]);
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

  function heightAt(x, y) {
    if (!ground) return 0;
    const { origin, step, heights } = ground;
    const place = (at, k, count) => Math.min(Math.max((at - origin[k]) / step[k], 0), count - 1.001);
    const [u, v] = [place(x, 0, heights.length), place(y, 1, heights[0].length)];
    const [i, j] = [Math.floor(u), Math.floor(v)];
    const along = (row) => row[j] + (v - j) * (row[j + 1] - row[j]);
    return along(heights[i]) + (u - i) * (along(heights[i + 1]) - along(heights[i]));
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
    const [up, zoom] = [cross(right, ahead), height / (1.9 * size)];
    const around = [-1, 1].flatMap((i) => [-1, 1].map((j) => heightAt(qpos[0] + (i * size) / 2, qpos[1] + (j * size) / 2)));
    const center = [qpos[0], qpos[1], 0.92 * data.middle + around.reduce((a, b) => a + b) / 4];
    const project = (point) => {
      const arm = plus(point, center, -1);
      return [width / 2 + zoom * dot(arm, right), height / 2 - zoom * dot(arm, up)];
    };
    const onGround = (x, y) => project([x, y, heightAt(x, y)]);

    const spacing = 2 ** Math.round(Math.log2(size / 3));
    const [x0, y0] = center.map((x) => Math.round(x / spacing) * spacing);
    const along = Array.from({ length: 141 }, (_, k) => (k / 10 - 7) * spacing);
    pen.strokeStyle = "#cfd4da";
    for (let line = -7 * spacing; line <= 7 * spacing; line += spacing) {
      for (const place of [(k) => onGround(x0 + line, y0 + k), (k) => onGround(x0 + k, y0 + line)]) {
        trace(along.map(place));
        pen.stroke();
      }
    }

    const poses = bodyPoses(qpos);
    const pieces = data.shapes.map(([body, color, isHidden, local]) => {
      const points = local.map((point) => plus(poses[body][0], rotate(poses[body][1], point)));
      const depth = points.reduce((sum, point) => sum + dot(point, ahead), 0) / points.length;
      return { points, color, depth: depth + 9 * size * isHidden };
    });
    pen.fillStyle = "#dde1e5";
    for (const { points } of pieces) {
      trace(hull(points.map(([x, y]) => onGround(x, y))));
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
  canvas.onpointermove = ({ buttons, movementX, movementY }) => {
    if (!buttons) return;
    [yaw, pitch] = [yaw - movementX / 150, Math.min(Math.max(pitch + movementY / 150, 0), 1.5)];
    draw();
  };
  new ResizeObserver(draw).observe(canvas);
  play(!matchMedia("(prefers-reduced-motion: reduce)").matches);
  requestAnimationFrame(advance);
}

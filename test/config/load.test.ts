import { dirname } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { loadSpec, parseSpec } from '../../src/config/load.js';
import { toYaml } from '../../src/core/yaml.js';
import { load, problemsOf, specOf, warningsOf, write } from './files.js';

describe('layers', () => {
  test('later files win: maps merge, lists are replaced and an empty section changes nothing', async () => {
    const spec = await specOf([
      'name: one\nimage: a\nroles: {Compute: {count: 2, taints: [a:NoSchedule, b:NoSchedule]}}',
      'name: two\nroles:\n  Compute: {taints: [c:NoSchedule]}\n  Gpu: {}\nssh:',
    ]);
    expect(spec).toMatchObject({ name: 'two', image: 'a' });
    expect(spec.roles).toEqual({ Compute: { count: 2, taints: ['c:NoSchedule'] }, Gpu: {} });
  });

  test('flags and edits lie over the files', async () => {
    const edits = [
      { path: ['roles', 'Compute', 'count'], value: 4 },
      { path: ['image'], value: undefined },
    ];
    const spec = await specOf(['name: one\nimage: a\nroles: {Compute: {count: 2, flavor: f}}'], { name: 'two', edits });
    expect([spec.name, spec.image, spec.roles]).toEqual(['two', undefined, { Compute: { count: 4, flavor: 'f' } }]);
    expect(await problemsOf(['{}'], { kubernetes: 'new' })).toEqual(['--kubernetes must be a version such as 1.34.3.']);
  });

  test('a local path starts at the file that names it', async () => {
    const files = write({
      'a/one.yaml': 'ssh: {identityFile: ~/key, knownHostsFile: hosts}',
      'b/two.yaml': `addons: [{name: a, manifest: ../m.yaml}, {name: b, chart: c, repo: 'https://r'}, {name: c, chart: 'oci://r/c'}]`,
    });
    const { spec } = await loadSpec(files, { env: { HOME: '/home/me' } });
    const top = dirname(dirname(files[0]));
    expect(spec.ssh).toMatchObject({ identityFile: '/home/me/key', knownHostsFile: `${top}/a/hosts` });
    expect(spec.addons.map((addon) => addon.manifest ?? addon.chart)).toEqual([`${top}/m.yaml`, 'c', 'oci://r/c']);
  });

  const hosts = { hosts: [{ address: '192.0.2.5', role: 'Controller' }], updateIdentifier: '007' };
  test.each([
    ['as it is', hosts],
    ['as the client prints it', { description: 'd', output_key: 'hosts', output_value: hosts }],
    ['as JSON text inside YAML', toYaml({ output_key: 'hosts', output_value: JSON.stringify(hosts, null, 2) })],
  ])("a stack's output is a layer %s", async (_, content) => {
    expect(await specOf([content])).toMatchObject(hosts);
  });
});

describe('values', () => {
  test.each(['1.30', '0755', '007', '123456789012345678901234567890', '2026-12-01', 'yes', '1e3', '__proto__'])(
    '%s keeps its text where text is wanted',
    async (text) => expect((await specOf([`updateIdentifier: ${text}`])).updateIdentifier).toBe(text),
  );

  test("another program's settings keep their YAML types", async () => {
    const spec = await specOf([
      'kubelet: {maxPods: 50, failSwapOn: no, text: "5", ratio: 0.5}\n' +
        'addons: [{name: a, chart: "oci://c", values: {mode: 0755, gone: null, day: 2026-12-01, list: [on, y]}}]',
    ]);
    expect(spec.kubelet).toEqual({ maxPods: 50, failSwapOn: false, text: '5', ratio: 0.5 });
    expect(spec.addons[0].values).toEqual({ mode: 493, gone: null, day: '2026-12-01', list: [true, 'y'] });
  });

  test('anchors and merge keys work, own keys and earlier anchors winning', async () => {
    const { roles } = await specOf([
      'roles:\n A: &a {count: 2, flavor: a}\n B: &b {flavor: b, image: b}\n C: {count: 3, <<: [*a, *b]}',
    ]);
    expect(roles.C).toEqual({ count: 3, flavor: 'a', image: 'b' });
  });

  test.each([
    [
      'Windows line ends and a byte order mark',
      '\ufeffname: demo\r\nroles:\r\n  Compute:\r\n    count: 3\r\ndrain: {force: true}\r\n',
    ],
    [
      'quotes, comments and document marks',
      '---\n# c\n"name": demo # c\nroles: {Compute: {count: "3"}}\ndrain: {force: Yes}\n---\n',
    ],
    ['JSON with tabs', '{\n\t"name": "demo",\n\t"roles": {"Compute": {"count": 3.0}},\n\t"drain": {"force": true}\n}'],
  ])('%s give the clean result', async (_, text) => {
    expect(await specOf([text])).toEqual(
      parseSpec({ name: 'demo', roles: { Compute: { count: 3 } }, drain: { force: true } }),
    );
  });

  test('any text and any chart values come back from a written file', async () => {
    const key = fc.string().filter((name) => name !== '__proto__');
    const leaf = fc.oneof(
      fc.string({ unit: 'binary' }),
      fc.integer(),
      fc.boolean(),
      fc.constantFrom(null, 'no', '0755', '<<'),
    );
    const values = fc.dictionary(key, fc.oneof(leaf, fc.array(leaf)), { noNullPrototype: true });
    await fc.assert(
      fc.asyncProperty(fc.string({ unit: 'binary' }), values, async (updateIdentifier, kubelet) => {
        expect(await specOf([toYaml({ updateIdentifier, kubelet })])).toEqual({
          ...parseSpec({}),
          updateIdentifier,
          kubelet,
        });
      }),
      { numRuns: 40 },
    );
  });
});

describe('errors', () => {
  test('all come at once, each with its place, and an unknown key suggests the nearest', async () => {
    expect(
      await problemsOf([
        'name: a_b\nflavour: x\nroles:\n  Compute:\n    cout: 2\n    count: many\nname: c_d',
        'update_identifier:\ncni: calico\nhosts:\n  - role: Compute',
      ]),
    ).toEqual([
      '1.yaml:2:1 Unknown key flavour. Did you mean flavor?',
      '1.yaml:5:5 Unknown key roles.Compute.cout. Did you mean count?',
      '1.yaml:6:12 roles.Compute.count must be a whole number.',
      '1.yaml:7:1 name is also given on line 1.',
      '1.yaml:7:7 name must be up to 50 letters, digits and inner hyphens.',
      '2.yaml:1:1 Unknown key update_identifier. Did you mean updateIdentifier?',
      '2.yaml:2:6 cni must be one of flannel, none, existing.',
      '2.yaml:4:5 hosts[0].address is missing.',
    ]);
  });

  test('a rule across keys points at its setting', async () => {
    expect(await problemsOf(['name: a\nnetwork:\n  podCidr: 10.96.0.0/16'])).toEqual([
      expect.stringMatching(/^1.yaml:3:12 .*overlaps/),
    ]);
  });

  const bomb = Array.from({ length: 12 }, (_, level) => `a${level + 1}: &a${level + 1} [${`*a${level}, `.repeat(9)}]`);
  const chain = Array.from({ length: 99 }, (_, level) => `a${level + 1}: &a${level + 1} [*a${level}]`);
  test.each([
    ['tabs', 'roles:\n\tCompute: {}', /:2:1 .*tabs/],
    ['two documents', 'name: a\n---\nname: b', /:2:1 A second YAML document/],
    ['an alias bomb', ['a0: &a0 x', ...bomb].join('\n'), /aliases expand past the limit of 5 MB/],
    ['deep nesting', `kubelet: ${'['.repeat(100_000)}`, /limit of 64 levels/],
    ['deep nesting through aliases', ['a0: &a0 x', ...chain].join('\n'), /limit of 64 levels/],
    ['an alias inside its anchor', 'kubelet: &a {b: *a}', /no anchor that ends before it/],
    ['a large count', 'roles: {Compute: {count: 5001}}', /at most 5,000/],
    ['a key that objects reserve', 'kubelet: {__proto__: {polluted: 1}}', /:1:11 __proto__ cannot be a key/],
    ['template text', 'name: {{ cluster }}', /:1:1 name is template text/],
    ['a clouds.yaml', 'clouds: {one: {}}', /OS_CLIENT_CONFIG_FILE/],
    ['a Markdown fence', '```yaml\nname: a\n```', /:1:1 .*Markdown fence/],
    ['a no-break space after a key', 'name:\u00a0a\nimage: b', /:1:1 .*no-break space/],
    ['no-break spaces for indentation', 'kubernetes:\n\u00a0\u00a0common:', /:2:1 .*no-break space/],
    ['a comment in JSON', '{\n// a\n"name": "a"}', /:2:1 A comment starts with #/],
    ['prose', 'Dear reader', /This is no cluster.yaml/],
  ])('%s: the cause is named', async (_, content, message) => {
    expect(await problemsOf([content])).toEqual([expect.stringMatching(message)]);
  });

  test.each([
    '*hunter2',
    '!hunter2 x',
    '|hunter2',
    '"\\hunter2"',
    '"hunter2',
    '@hunter2',
    'a: hunter2',
    '"a" hunter2',
    '"hunter2\\r"',
  ])('the password %s is not quoted', async (password) => {
    const problems = await problemsOf([`cloudProvider:\n  config:\n    Global:\n      password: ${password}`], {
      needs: 'everything',
    });
    expect(problems.join()).toMatch(/^1.yaml:4:/);
    expect(problems.join()).not.toContain('unter2');
  });

  test('a role that differs from another only in case gets a warning', async () => {
    expect(await warningsOf(['hosts: [{address: a, role: controller}]'])).toEqual([
      '1.yaml:1:28 The role controller is not Controller, since names are case-sensitive.',
    ]);
  });

  test.each([
    ['UTF-16', Buffer.from('\ufeffname: a', 'utf16le'), /1.yaml: it is not UTF-8. Save it as UTF-8/],
    ['Latin-1', Buffer.from('# caf\xe9\nname: a', 'latin1'), /1.yaml: it is not UTF-8/],
    ['too large', `# ${'x'.repeat(5_000_000)}`, /1.yaml: it is larger than the limit of 5 MB/],
  ])('a file that is %s is named', async (_, content, message) => {
    await expect(load([content])).rejects.toThrow(message);
  });

  test('a tab in the indentation of any line is named, or does no harm', async () => {
    const lines = [
      'name: a',
      'roles:',
      '  Compute:',
      '    count: 2',
      '    taints:',
      '      - a:NoSchedule',
      '  Gpu: {}',
    ];
    const clean = await specOf([lines.join('\n')]);
    for (const [index, line] of lines.entries()) {
      for (const tabbed of [
        `\t${line}`,
        line.replace(/^ */, '\t'),
        line.replace(/^( *?) {0,2}(?=\S)/, '$1\t'),
        line.replace(/^ */, '$&\t'),
      ]) {
        const outcome = await specOf([lines.with(index, tabbed).join('\n')]).catch((error) => error);
        if (outcome instanceof Error)
          expect(outcome.problems).toMatchObject([
            { message: expect.stringContaining('tabs'), position: { line: index + 1 } },
          ]);
        else expect(outcome).toEqual(clean);
      }
    }
  });

  test('a missing file is named', async () => {
    await expect(loadSpec(['absent.yaml'])).rejects.toThrow('Cannot read absent.yaml: there is no such file.');
  });
});

describe('cloudProvider.config', () => {
  test('names ignore case, and values get their usual spelling', async () => {
    const { spec, locate } = await load([
      'cloudProvider: {config: {loadbalancer: {Create-Monitor: no, monitor-delay: 5}}}',
      'cloudProvider: {config: {LoadBalancer: {create-monitor: yes}, Networking: {public-network-name: ext}}}',
    ]);
    expect(spec.cloudProvider.config).toEqual({
      LoadBalancer: { 'create-monitor': 'true', 'monitor-delay': '5s' },
      Networking: { 'public-network-name': ['ext'] },
    });
    expect(locate(['cloudProvider', 'config', 'LoadBalancer', 'create-monitor'])).toMatchObject({
      line: 1,
      column: 57,
    });
  });

  test('an unknown key passes with a warning, and one that the provider would stop at is refused', async () => {
    expect(await warningsOf(['cloudProvider: {config: {Global: {project-id: a}}}'])).toEqual([
      '1.yaml:1:47 [Global] project-id is not known, and is passed on as it is. Did you mean tenant-id?',
    ]);
    expect(await problemsOf(['cloudProvider: {config: {Global: {auth_url: a}, LoadBalancer: {enabled: y}}}'])).toEqual([
      expect.stringContaining('auth_url is no name for cloud.conf'),
      expect.stringContaining('enabled must be true or false'),
    ]);
  });
});

describe('a missing value is no wish', () => {
  test.each([
    ['roles:\n  Compute:\n    count:', '3:5 roles.Compute.count has no value. Give it one, or remove the key.'],
    ['roles:\n  Compute:\n    count: ~', '3:5 roles.Compute.count has no value'],
    ['roles:\n  Compute:', '2:3 roles.Compute has no value. Give it one, write {} for the defaults,'],
    ['roles:', '1:1 roles has no value'],
    ['roles: {Db: {dataVolumes: }}', 'roles.Db.dataVolumes has no value. Give it one, write [] for none,'],
    ['roles: {Db: {hostnameFormat: }}', 'roles.Db.hostnameFormat has no value'],
    ['addons:', 'addons has no value'],
    ['addons: [{name: a, chart: "oci://c", values: }]', 'addons[0].values has no value'],
    ['hosts:', 'hosts has no value'],
    ['name:', 'name has no value'],
    ['cloud:', 'cloud has no value'],
    ['image:', 'image has no value'],
    ['deletionProtection:', 'deletionProtection has no value'],
    ['snapshots: {keep: }', 'snapshots.keep has no value'],
    ['ssh: {allowedCidrs: }', 'ssh.allowedCidrs has no value'],
    ['parameter_defaults:\n  ComputeCount:', '2:3 ComputeCount has no value'],
  ])('%j is refused, alone and over a file that has the value', async (text, message) => {
    expect(await problemsOf([text])).toEqual([expect.stringContaining(message)]);
    const base = 'name: a\nimage: b\nroles: {Compute: {count: 3}}';
    expect(await problemsOf([base, text])).toEqual([expect.stringContaining(message)]);
  });

  test('data is held to the same rule', () => {
    expect(() => parseSpec({ roles: { Compute: { count: null } } })).toThrow('The input has a problem');
  });

  test('a key whose default loses nothing may be empty', async () => {
    expect(await specOf(['updateIdentifier:\nproxy:\ndrain: {force: }\nssh: {identityFile: }'])).toEqual(parseSpec({}));
  });

  test.each(['', '\n', '# name: a\n', '---\n', 'null', '\ufeff', 'parameter_defaults:\n  # ComputeCount: 3'])(
    'the file %j is refused for having no settings',
    async (text) => {
      expect(await problemsOf(['name: a', text])).toEqual([
        expect.stringMatching(/^2.yaml:1:1 The file has no settings/),
      ]);
    },
  );
});

describe('role names', () => {
  test.each([
    ['Comptue', 'Compute'],
    ['compute', 'Compute'],
    ['Controllers', 'Controller'],
    ['CephStorge', 'CephStorage'],
  ])('%s is refused until %s is listed too', async (slip, meant) => {
    expect(await problemsOf([{ roles: { [slip]: { count: 3 } } }])).toEqual([
      expect.stringContaining(`Did you mean ${meant}?`),
    ]);
    const both = { roles: { [slip]: { count: 3, hostnameFormat: 'x%index%' }, [meant]: { count: 1 } } };
    expect(await warningsOf([both])).toEqual([expect.stringContaining(meant)]);
  });

  test("an overlay's near miss of a role of your own gets a hint", async () => {
    expect(await warningsOf(['roles: {Database: {count: 3}}', 'roles: {Databse: {count: 5}}'])).toEqual([
      '2.yaml:1:9 Databse is a role of its own. Did you mean Database?',
    ]);
  });

  test('families of roles are no slips', async () => {
    const names = ['Compute2', 'ComputeB', 'Compute-eu', 'ComputeHCI', 'Cpu', 'Gpu', 'Worker'];
    expect(await warningsOf([{ roles: Object.fromEntries(names.map((name) => [name, {}])) }])).toEqual([]);
  });
});

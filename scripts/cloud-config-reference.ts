import { CONFIG_KEYS, type ConfigKey, NAMED_SECTION } from '../src/spec/cloud-config-keys.js';

function row([name, key]: [string, ConfigKey]): string {
  return `| \`${name}\` | ${key.secret ? 'secret' : key.type} | ${key.only ?? 'both'} | ${key.description} |`;
}

/** The keys of cloud.conf as Markdown: a second-level heading and a table for each section. */
export function cloudConfigReference(): string {
  return Object.entries(CONFIG_KEYS)
    .map(([section, keys]) =>
      [
        `## \`[${section === NAMED_SECTION ? `${section} "name"` : section}]\``,
        '',
        '| Key | Type | Provider | Meaning |',
        '|---|---|---|---|',
        ...Object.entries(keys).map(row),
        '',
      ].join('\n'),
    )
    .join('\n');
}

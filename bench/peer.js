// Runs ClickHouse or DuckDB in this process: node peer.js ENGINE FOLDER.
// Each line on descriptor 3 is a request in JSON, and gets a line of output when it is done.
// Standard input will not do, since ClickHouse reads an INSERT's rows from it.
const net = require('net');
const path = require('path');
const readline = require('readline');

/** @typedef {{id: number, session: number, sql: string, drain: boolean}} Request */
/** @typedef {(sql: string) => Promise<() => string>} Session runs a statement; its result gives the rows as TSV */

const [engine, folder] = process.argv.slice(2);
/** @type {(() => void)[]} */
const closers = [];

/** @returns {Promise<Session>} */
async function clickhouse() {
  const session = new (require('chdb').Session)(folder);
  closers.push(() => session.close());
  for (const sql of ['SET use_query_condition_cache = 0, max_partitions_per_insert_block = 0', 'CREATE DATABASE IF NOT EXISTS bench', 'USE bench']) session.query(sql);
  return async (sql) => {
    const result = await session.queryAsync(sql, { format: 'TabSeparatedRaw' });
    return () => result.text();
  };
}

/** @returns {Promise<Session>} */
async function duckdb() {
  const instance = await require('@duckdb/node-api').DuckDBInstance.create(path.join(folder, 'db'), { autoinstall_known_extensions: 'false' });
  const connection = await instance.connect();
  closers.push(() => connection.closeSync(), () => instance.closeSync());
  return async (sql) => {
    const result = await connection.runAndReadAll(sql);
    return () => result.getRows().map((row) => `${row.join('\t')}\n`).join('');
  };
}

/** @type {Map<number, Promise<Session>>} */
const sessions = new Map();

/** @param {Request} request */
async function answer({ id, session, sql, drain }) {
  try {
    const began = process.hrtime.bigint();
    if (!sessions.has(session)) sessions.set(session, { clickhouse, duckdb }[engine]());
    const rows = await (await sessions.get(session))(sql);
    return { id, nanoseconds: Number(process.hrtime.bigint() - began), rows: drain ? '' : rows() };
  } catch (error) {
    return { id, error: error.message };
  }
}

function stop() {
  closers.forEach((close) => close());
  process.exit(0);
}

process.on('SIGINT', stop);
readline.createInterface({ input: new net.Socket({ fd: 3, writable: false }) })
  .on('line', async (line) => console.log(JSON.stringify(await answer(JSON.parse(line)))))
  .on('close', stop);
